"""The seam between a calibration, which needs numpy, and the attribution, which must start without it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from agentlocate.model import Case


class Belief(NamedTuple):
    """The probability of each step of one trace, and what can be claimed for it."""

    probabilities: Sequence[float]
    calibrated: bool = False
    intervals: Sequence[tuple[float, float]] | None = None
    step_set: list[int] | None = None
    coverage: float | None = None
    notes: Sequence[str] = ()


class Calibrated(Protocol):
    """What `fuse` asks of a calibration."""

    def believe(self, case: Case) -> Belief:
        """Its belief about a case on which some judge answered."""

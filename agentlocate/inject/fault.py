"""What the kinds of fault have in common."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple, TypeVar

from agentlocate.evidence.flow import Flow
from agentlocate.evidence.tools import acts
from agentlocate.evidence.values import Value, values
from agentlocate.inject.calculations import Calculations
from agentlocate.model import Step, Trace

T = TypeVar("T")

# Trying a site takes time in proportion to the run, so only so many are tried.
_ATTEMPTS = 100


class GoodRun(Flow):
    """The run that faults are tried in. It keeps what each attempt would otherwise work out again."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.is_acting = any(map(acts, self.steps))
        self._parsed = {passage.text: passage.values for passage in (self.task, *self.passages)}

    @cached_property
    def calculations(self) -> Calculations:
        """How its numbers follow from each other."""
        return Calculations(self)

    def values_in(self, text: str) -> list[Value]:
        """The values of any text of the run, such as a call's arguments."""
        text = text.replace("’", "'")  # as in the passages, which are parsed already; no value moves
        if text not in self._parsed:
            self._parsed[text] = list(values(text))
        return self._parsed[text]


class Fault(NamedTuple):
    """A run's steps with a fault in `step`, carried through the later ones."""

    step: int
    steps: list[Step]
    reason: str


def in_random_order(sites: Sequence[T], rng: Random) -> list[T]:
    """The sites to try."""
    return rng.sample(sites, min(len(sites), _ATTEMPTS))

"""What a judge is. Anything with these three members can join a pool."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from agentlocate.llm.types import Endpoint, Reply, Request
from agentlocate.model import Trace, Verdict


@dataclass(frozen=True, slots=True)
class Context:
    """What the engine lends a judge for one trace."""

    # Calls a model through the store, the limits and the budget, and books the usage to this verdict.
    ask: Callable[[Endpoint, Request], Awaitable[Reply]]
    # The earlier stages' suspects, most probable first; empty in the first stage.
    suspects: Sequence[int] = ()


class Judge(Protocol):
    """Scores the steps of a trace. Raising an exception fails this verdict and no other."""

    @property
    def name(self) -> str:
        """Unique in its pool."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the judge's behaviour does, so that a stale calibration is noticed."""

    async def judge(self, trace: Trace, context: Context) -> Verdict:
        """The trace arrives without its label, and with credentials masked."""

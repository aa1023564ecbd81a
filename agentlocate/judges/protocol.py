"""What a judge is. Anything with these three members can join a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from agentlocate.llm.types import Endpoint, Reply, Request
from agentlocate.model import Trace, Verdict
from agentlocate.views import View

T = TypeVar("T")


class Ask(Protocol):
    """Calls a model through the store, the limits and the budget, and books the usage to the verdict."""

    async def __call__(self, endpoint: Endpoint, request: Request, read: Callable[[Reply], T]) -> T:
        """A reply for which `read` raises `Unreadable` is paid for, but never reused as an answer."""


@dataclass(frozen=True, slots=True)
class Context:
    """What the engine lends a judge for one trace."""

    ask: Ask
    # The earlier stages' suspects, most probable first; empty in the first stage.
    suspects: Sequence[int] = ()
    # Views of the trace that other judges have already rendered.
    views: dict[View, str] = field(default_factory=dict)


class Judge(Protocol):
    """Scores the steps of a trace. Raising an exception fails this verdict and no other."""

    @property
    def name(self) -> str:
        """Unique in its pool."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the judge's behaviour does, so that a stale calibration is noticed."""

    async def judge(self, trace: Trace, context: Context) -> Verdict | None:
        """The trace arrives without its label and with credentials masked. None passes it over."""

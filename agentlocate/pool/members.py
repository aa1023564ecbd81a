"""A pool as objects."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from agentlocate.errors import InputError
from agentlocate.judges.llm import LLMJudge
from agentlocate.judges.protocol import Judge, Traits
from agentlocate.model import Trace


@dataclass(frozen=True)
class Member:
    """A judge's place in a pool. Stages run in order, and the judges of a stage run together."""

    judge: Judge
    stage: int = 0
    # Asked only while the earlier stages give their top step less than this probability.
    ask_below: float | None = None

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.judge)


class Pool:
    """Judges with unique names, by stage."""

    def __init__(self, members: Iterable[Member | Judge]) -> None:
        self.members = [member if isinstance(member, Member) else Member(member) for member in members]
        if not self.members:
            raise InputError("the pool has no judges.")
        ((name, count),) = Counter(member.judge.name for member in self.members).most_common(1)
        if count > 1:
            raise InputError(f'{count} judges are named "{name}". Give each its own name.')
        numbers = sorted({member.stage for member in self.members})
        self.stages = [[member for member in self.members if member.stage == number] for number in numbers]
        self.llm_judges = [member.judge for member in self.members if isinstance(member.judge, LLMJudge)]
        for member in self.stages[0]:
            if member.ask_below is not None:
                raise InputError(f'judge "{member.judge.name}": ask_below needs a judge in an earlier stage.')
            if isinstance(member.judge, LLMJudge) and member.judge.settings.needs_shortlist:
                raise InputError(
                    f'judge "{member.judge.name}": a verifier needs a judge in an earlier stage, '
                    'or shortlist = "all".'
                )

    @property
    def served_judges(self) -> list[LLMJudge]:
        """The models that can write: a local one only scores steps."""
        return [judge for judge in self.llm_judges if judge.route.transport != "local"]

    @property
    def free(self) -> bool:
        """Whether no judge costs anything."""
        return all(member.traits.free for member in self.members)

    def has_seen(self, trace: Trace) -> bool:
        """Whether any judge learned from the trace's task."""
        return any(member.traits.has_seen(trace) for member in self.members)

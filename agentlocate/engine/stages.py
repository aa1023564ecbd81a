"""Takes one trace through the stages of a pool."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from agentlocate.engine.caller import Caller, Tab
from agentlocate.errors import AgentLocateError, StoreError
from agentlocate.fusion.consensus import suspects
from agentlocate.judges.blinding import blind
from agentlocate.judges.outcome import OutcomeCheck
from agentlocate.judges.protocol import Context
from agentlocate.llm.budget import Purse
from agentlocate.llm.errors import Deferred
from agentlocate.masking import mask
from agentlocate.model import Case, Trace, Usage, Verdict
from agentlocate.pool import Member, Pool
from agentlocate.views import View


class _Answer(NamedTuple):
    verdict: Verdict | None
    deferred: bool = False


class _Hearing(NamedTuple):
    """What the judges of one trace share."""

    caller: Caller
    book: Callable[[Verdict], None]
    trace: Trace
    purse: Purse | None
    views: dict[View, str]


@dataclass(frozen=True)
class Procedure:
    """How each trace is judged."""

    pool: Pool
    show_expected: bool = False
    check_outcome: bool = False

    async def run(self, caller: Caller, book: Callable[[Verdict], None], trace: Trace) -> Case | None:
        """The case, or None for a run that succeeded. Each verdict goes to `book` as soon as it is made."""
        if trace.outcome == "succeeded" and trace.label is None:
            return None
        if not trace.has_content:
            return Case(trace, [])
        seen = blind(trace, show_expected=self.show_expected, secrets=self._keys)
        hearing = _Hearing(caller, book, seen, caller.trace_purse(), {})
        if self.check_outcome and trace.outcome is None and trace.label is None:
            checker = OutcomeCheck(self.pool.llm_judges[0].settings)
            check, deferred = await self._ask(hearing, Member(checker), [])
            if checker.succeeded:
                return None
            if deferred and check:
                return Case(trace, [check])
        verdicts: list[Verdict] = []
        for members in self.pool.stages:
            blamed, certainty = suspects(Case(trace, verdicts))
            due = [member for member in members if member.ask_below is None or certainty < member.ask_below]
            answers = await asyncio.gather(*(self._ask(hearing, member, blamed) for member in due))
            verdicts += [answer.verdict for answer in answers if answer.verdict]
            # Later stages would be paid for on a shortlist that the missing verdicts may change.
            if any(answer.deferred for answer in answers):
                break
        # The whole case, or a cascade would keep the trained-on traces that its tuned judge was spared.
        if any(judge.training and judge.training.covers(seen) for judge in self.pool.llm_judges):
            verdicts = [verdict.model_copy(update={"trained_on": True}) for verdict in verdicts]
        return Case(trace, verdicts)

    @cached_property
    def _keys(self) -> list[str]:
        keys = [os.environ.get(judge.route.key_env or "", "") for judge in self.pool.llm_judges]
        return [key for key in keys if len(key) >= 8]

    async def _ask(self, hearing: _Hearing, member: Member, blamed: list[int]) -> _Answer:
        caller, book, trace, purse, views = hearing
        judge, deferred = member.judge, False
        tab = Tab(trace.id, judge.name, purse)
        try:
            verdict = await judge.judge(trace, Context(partial(caller.ask, tab), blamed, views))
            if verdict is None:
                return _Answer(None)
            if not isinstance(verdict, Verdict):
                raise TypeError(f"judge() returned a {type(verdict).__name__}, not a Verdict")
        except StoreError:
            raise
        except Exception as error:  # a user's judge can raise anything, and the others still count
            message = (
                str(error) if isinstance(error, AgentLocateError) else f"{type(error).__name__}: {error}"
            )
            verdict = Verdict(trace=trace.id, judge=judge.name, error=mask(message), usage=Usage.free())
            deferred = isinstance(error, Deferred)
        update: dict[str, Any] = {
            "trace": trace.id,
            "judge": judge.name,
            "fingerprint": self._fingerprint(member, verdict),
        }
        if member.stage:
            update["stage"] = member.stage
        if tab.usage:
            update |= {"usage": Usage.total(tab.usage), "spent": Usage.total(tab.spent)}
        verdict = verdict.model_copy(update=update)
        book(verdict)
        return _Answer(verdict, deferred)

    def _fingerprint(self, member: Member, verdict: Verdict) -> str | None:
        """A judge that sees the answer, or only the hard traces, needs a calibration of its own."""
        own = member.judge.fingerprint
        parts = [
            own or verdict.fingerprint,
            member.ask_below and f"below {member.ask_below:g}",
            own and self.show_expected and "with expected",
        ]
        return ", ".join(part for part in parts if isinstance(part, str) and part) or None

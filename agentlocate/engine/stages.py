"""Takes one trace through the stages of a pool."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from agentlocate.engine.caller import Caller, Ledger
from agentlocate.engine.recall import Recall, Recalled
from agentlocate.errors import AgentLocateError, StoreError
from agentlocate.fusion.consensus import suspects
from agentlocate.judges.blinding import blind
from agentlocate.judges.protocol import Compute, Context, compute_here
from agentlocate.judges.views import View
from agentlocate.llm.budget import Cap
from agentlocate.llm.errors import Deferred
from agentlocate.masking import mask, secrets_in
from agentlocate.model import Case, Trace, Usage, Verdict
from agentlocate.pool import Member, Pool
from agentlocate.wording import percent

# Skipping a failure loses more than judging a success, so the model must be fairly sure.
SUCCEEDED_BELOW = 0.2


class Skipped(NamedTuple):
    """A run that was taken for a success, and so has no attribution."""

    trace: str
    why: str


class _Answer(NamedTuple):
    verdict: Verdict | None
    deferred: bool = False


class _Shared(NamedTuple):
    """What the judges of one trace share."""

    caller: Caller
    book: Callable[[Verdict], None]
    trace: Trace
    cap: Cap | None
    views: dict[View, Awaitable[str]]
    compute: Compute
    kept: Recalled | None


@dataclass(frozen=True)
class Procedure:
    """How each trace is judged."""

    pool: Pool
    show_expected: bool = False
    check_outcome: bool = False
    about: str = ""

    async def run(
        self,
        caller: Caller,
        book: Callable[[Verdict], None],
        trace: Trace,
        *,
        recall: Recall | None = None,
        compute: Compute = compute_here,
    ) -> Case | Skipped:
        """The case, unless the run succeeded. Each verdict goes to `book` as soon as it is made."""
        if trace.outcome == "succeeded" and trace.label is None:
            return Skipped(trace.id, "it is recorded as a success")
        kept = recall.of(trace, self.blind, self._setting) if recall else None
        shown = kept.trace if kept else self.blind(trace)
        ending = await self._stages(
            trace, _Shared(caller, book, shown, caller.trace_cap(), {}, compute, kept)
        )
        if recall and kept:
            recall.add(kept)
        return ending

    async def _stages(self, trace: Trace, shared: _Shared) -> Case | Skipped:
        checker = self.checker if trace.outcome is None and trace.label is None else None
        verdicts: list[Verdict] = []
        for members in self.pool.stages:
            blamed, certainty = suspects(Case(trace, verdicts))
            due = [member for member in members if member.ask_below is None or certainty < member.ask_below]
            if not trace.has_content:
                due = [member for member in due if not member.traits.needs_text]
            answers: list[_Answer] = []
            if checker and checker in due:
                (check,) = await self._answers(shared, [checker], blamed)
                failed = check.verdict.failed if check.verdict else None
                if failed is not None and failed < SUCCEEDED_BELOW:
                    why = f'judge "{checker.judge.name}" gives it a {percent(failed)} chance of having failed'
                    return Skipped(trace.id, why)
                answers, due = [check], [] if check.deferred else [m for m in due if m is not checker]
            answers += await self._answers(shared, due, blamed)
            verdicts += [answer.verdict for answer in answers if answer.verdict]
            # Later stages would be paid for on a shortlist that the missing verdicts may change.
            if any(answer.deferred for answer in answers):
                break
        # Even if that judge was not asked, or a cascade would be measured on its easy traces alone.
        case = Case(trace, verdicts)
        return case.as_in_sample() if self.pool.has_seen(trace) else case

    def blind(self, trace: Trace) -> Trace:
        """What the judges may see of a trace."""
        return blind(trace, show_expected=self.show_expected, secrets=self._keys)

    @cached_property
    def checker(self) -> Member | None:
        """With `check_outcome`, the judge that goes first, so that the others are not paid for a success."""
        surveyors = {judge.name for judge in self.pool.served_judges if judge.settings.mode == "survey"}
        members = (member for stage in self.pool.stages for member in stage if member.judge.name in surveyors)
        return next(members, None) if self.check_outcome else None

    @cached_property
    def _about(self) -> str:
        return mask(self.about, self._keys)

    @cached_property
    def _about_digest(self) -> str:
        return hashlib.sha256(" ".join(self.about.split()).encode()).hexdigest()[:8]

    @cached_property
    def _setting(self) -> str:
        """What every judge's verdict depends on, beside the trace."""
        return repr((self._about, self._about_digest, self.show_expected))

    @cached_property
    def _keys(self) -> list[str]:
        keys = [secret for judge in self.pool.llm_judges for secret in judge.route.secrets]
        return keys + secrets_in(self.about)

    async def _answers(self, shared: _Shared, members: list[Member], blamed: list[int]) -> list[_Answer]:
        """In the members' order. Those whose verdict is not kept are asked together."""
        recalled = [shared.kept.get(member, blamed) if shared.kept else None for member in members]
        for verdict in filter(None, recalled):
            shared.book(verdict)
            if shared.cap:  # as a stored reply does
                shared.cap.pay(verdict.usage)
        missing = [member for member, verdict in zip(members, recalled, strict=True) if not verdict]
        asked = iter(await asyncio.gather(*(self._ask(shared, member, blamed) for member in missing)))
        return [_Answer(verdict) if verdict else next(asked) for verdict in recalled]

    async def _ask(self, shared: _Shared, member: Member, blamed: list[int]) -> _Answer:
        caller, book, trace, cap, views, compute, kept = shared
        judge, deferred = member.judge, False
        if not caller.may_run(member.traits):
            return _Answer(None)
        ledger = Ledger(trace.id, judge.name, cap)
        # A cap serves calls as they come, so a worker's delay would decide which judges are asked.
        if caller.is_capped(ledger) and not member.traits.free:
            compute = compute_here
        try:
            verdict = await judge.judge(
                trace,
                Context(partial(caller.ask, ledger), blamed, views, self._about, trace.departure, compute),
            )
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
        if ledger.usage:
            update |= {"usage": Usage.total(ledger.usage), "spent": Usage.total(ledger.spent)}
        verdict = verdict.model_copy(update=update)
        book(verdict)
        if kept:
            kept.add(member, blamed, verdict)
        return _Answer(verdict, deferred)

    def _fingerprint(self, member: Member, verdict: Verdict) -> str | None:
        """A judge that is shown more, or only the hard traces, needs a calibration of its own."""
        own = member.judge.fingerprint
        parts = [
            own or verdict.fingerprint,
            member.ask_below and f"below {member.ask_below:g}",
            own and self.show_expected and "with expected",
            own and self.about and not member.traits.free and f"about {self._about_digest}",
        ]
        return ", ".join(part for part in parts if isinstance(part, str) and part) or None

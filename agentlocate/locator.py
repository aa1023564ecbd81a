"""The library's front door."""

from collections.abc import (
    AsyncGenerator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Sequence,
)
from contextlib import aclosing, closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ValidationError

from agentlocate.engine.background import iterate, wait_for
from agentlocate.engine.caller import Caller, Ledger
from agentlocate.engine.inputs import Input, Runs, as_input, is_stream
from agentlocate.engine.passing import compared
from agentlocate.engine.planning import Collector, Needed, Plan, Rehearsal, check_models
from agentlocate.engine.recall import Recall
from agentlocate.engine.stages import Procedure, Skipped
from agentlocate.engine.store import DEFAULT_FOLDER, Store
from agentlocate.engine.store.reruns import RerunStore
from agentlocate.engine.streaming import stream
from agentlocate.engine.summary import RunSummary
from agentlocate.engine.workers import Workers
from agentlocate.errors import InputError, describe
from agentlocate.fusion import Fuser, fuse_all
from agentlocate.judges.protocol import Judge
from agentlocate.llm.budget import Budget, Spending
from agentlocate.llm.errors import Deferred
from agentlocate.llm.limits import PoolLimits
from agentlocate.llm.types import Endpoint, Reply, Request
from agentlocate.masking import masked
from agentlocate.model import Attribution, Case, Trace, Usage, Verdict
from agentlocate.pool import Member, Pool, load_pool, pool_of_models, pool_of_verdicts
from agentlocate.readers import Traces
from agentlocate.replay import ReplaySettings, RerunFunction
from agentlocate.replay.summary import ReplaySummary

if TYPE_CHECKING:
    from agentlocate.calibration import Calibration
    from agentlocate.judges.llm import LLMJudge
    from agentlocate.triage.issues import Triage

T = TypeVar("T")

_LATEST_SKIPPED = 1000  # kept while following, which may never end
_BUDGET_SPENT = "The budget is spent, so the input is no longer followed."


class Locator:
    """Attributes failed runs with a pool of judges; without one, with the built-in judge.

    Runs that succeeded are skipped. `failed` decides that in place of their recorded outcome, wherever it
    does not return None, and `check_outcome` asks the pool's first model about the rest.
    """

    def __init__(
        self,
        pool: Pool | Iterable[Judge | Member] | None = None,
        *,
        calibration: "Calibration | str | Path | None" = None,
        store: Store | str | Path = DEFAULT_FOLDER,
        budget: Budget | None = None,
        show_expected: bool = False,
        failed: Callable[[Trace], bool | None] | None = None,
        check_outcome: bool = False,
        about: str = "",
    ) -> None:
        self.pool = pool_of_models() if pool is None else pool if isinstance(pool, Pool) else Pool(pool)
        if isinstance(calibration, str | Path):
            from agentlocate.calibration import Calibration

            calibration = Calibration.load(Path(calibration))
        self.calibration = calibration
        self.store = store if isinstance(store, Store) else Store(store)
        self.spending = Spending(budget or Budget())
        self.procedure = Procedure(self.pool, show_expected, check_outcome, about)
        if check_outcome and not self.procedure.checker:
            raise InputError("checking outcomes needs a served model in survey mode. Name one with --judge.")
        # Of the latest run.
        self.summary = RunSummary()
        self.skipped: list[Skipped] = []
        self.replay_summary = ReplaySummary()
        self.on_skip: Callable[[Skipped], None] = lambda _: None
        self._failed = failed
        self._limits = PoolLimits(judge.settings for judge in self.pool.llm_judges)
        if any(judge.route.transport == "http" for judge in self.pool.llm_judges):
            import agentlocate.llm.http  # noqa: F401  (now, rather than during the first call)

    @classmethod
    def from_config(cls, config: str | Path, models: Sequence[str] = (), **options: Any) -> Self:
        """With a pool file, or a bundled pool by name and the models for it."""
        return cls(load_pool(config, models), **options)

    @classmethod
    def from_models(cls, *models: str, **options: Any) -> Self:
        """With a balanced pool of these litellm model names."""
        return cls(pool_of_models(models), **options)

    @classmethod
    def from_verdicts(cls, *paths: str | Path, **options: Any) -> Self:
        """With the judges recorded in these files."""
        return cls(pool_of_verdicts(paths), **options)

    def attribute(self, runs: Runs, *, ordered: bool = True) -> Generator[Attribution, None, None]:
        """An attribution for each failed run: in the order given, or as they finish."""
        with closing(self.judge(runs, ordered=ordered)) as cases:
            for _, result in self.fuse_all(cases, wait=not is_stream(runs)):
                yield result

    async def aattribute(self, runs: Runs, *, ordered: bool = True) -> AsyncGenerator[Attribution, None]:
        """`attribute`, on the caller's event loop."""
        fuser, with_reruns = Fuser(self.calibration, wait=not is_stream(runs)), self._with_reruns()
        async with aclosing(self.ajudge(runs, ordered=ordered)) as cases:
            async for case in cases:
                for ready in fuser.add(case):
                    yield with_reruns(*ready)
        for ready in fuser.finish():
            yield with_reruns(*ready)

    def judge(self, runs: Runs, *, ordered: bool = True) -> Generator[Case, None, None]:
        """Each failed run with its verdicts, for `calibrate`, `evaluate` and `tradeoff`."""
        return iterate(self.ajudge(runs, ordered=ordered))

    def ajudge(self, runs: Runs, *, ordered: bool = True) -> AsyncGenerator[Case, None]:
        """`judge`, on the caller's event loop."""
        return self.run(runs, Caller(self.store, self.spending, self._limits), ordered=ordered)

    def fuse_all(self, cases: Iterable[Case], *, wait: bool = True) -> Iterator[tuple[Trace, Attribution]]:
        """Each case's attribution, under the calibration and with any reruns that the store holds.

        With `wait`, the first results are held back until the calibration has been checked against them.
        """
        fuser, with_reruns = Fuser(self.calibration, wait=wait), self._with_reruns()
        for case in chain(cases, [None]):
            for ready, result in fuser.add(case) if case else fuser.finish():
                yield ready.trace, with_reruns(ready, result)

    def _with_reruns(self) -> Callable[[Case, Attribution], Attribution]:
        """Gives a result what its stored reruns show. Most stores have none, which is asked only once."""
        reruns = RerunStore(self.store)
        is_empty = reruns.is_empty()

        def with_reruns(case: Case, result: Attribution) -> Attribution:
            if result.error or is_empty or not (stored := reruns.search(case.trace.digest)):
                return result
            from agentlocate.replay.evidence import Setup, search_of, updated

            setup = Setup.model_validate_json(stored.setup)
            return updated(case.trace, result, search_of(case.trace, result, setup, stored.reruns))

        return with_reruns

    def replay(self, runs: Runs, rerun: RerunFunction, **settings: Any) -> Generator[Attribution, None, None]:
        """Attribute the failed runs, then test the blame with `rerun`. `settings` are `ReplaySettings`."""
        return iterate(self.areplay(runs, rerun, **settings))

    async def areplay(
        self, runs: Runs, rerun: RerunFunction, **settings: Any
    ) -> AsyncGenerator[Attribution, None]:
        """`replay`, on the caller's event loop."""
        try:
            checked = ReplaySettings(**settings)
        except ValidationError as error:
            raise InputError(f"replay: {describe(error)}.") from None
        cases = [case async for case in self.ajudge(runs)]
        async with aclosing(self.replay_cases(cases, rerun, checked)) as results:
            async for result in results:
                yield result

    def replay_cases(
        self, cases: Sequence[Case], rerun: RerunFunction, settings: ReplaySettings
    ) -> AsyncGenerator[Attribution, None]:
        """The second half of `areplay`, for runs that are already judged."""
        from agentlocate.replay.running import Replayer

        self.replay_summary = ReplaySummary()
        pooled = list(zip((case.trace for case in cases), fuse_all(cases, self.calibration), strict=True))
        return Replayer(self.store, rerun, settings, self.replay_summary).run(pooled)

    def triage(self, runs: Runs) -> "Triage":
        """The issues behind the failed runs, the one that explains most of them first."""
        return self.issues(self.fuse_all(self.judge(runs)))

    def issues(
        self, results: Iterable[tuple[Trace, Attribution]], *, unsent: Callable[[Needed], None] | None = None
    ) -> "Triage":
        """The second half of `triage`. With `unsent`, a request that has no stored reply goes there."""
        from agentlocate.triage.issues import triage

        def ask(request: Request, read: Callable[[Reply], T]) -> T | None:
            if not (namer := self._namer):
                return None
            if unsent is None:
                return self.ask(namer.settings, request, read, name="triage")
            with suppress(Deferred):
                ledger = Ledger("", "triage", None)
                return wait_for(_ask(Collector(self.store, unsent), ledger, namer.settings, request, read))
            return None

        found = triage((masked(result, beside=trace) for trace, result in results), ask=ask)
        found.runs += self.summary.skipped
        return found

    @property
    def _namer(self) -> "LLMJudge | None":
        return next(iter(self.pool.served_judges), None)

    def ask(self, endpoint: Endpoint, request: Request, read: Callable[[Reply], T], *, name: str) -> T:
        """One call about no single trace. It is stored and budgeted, and joins the summary under `name`."""
        ledger, caller = Ledger("", name, None), Caller(self.store, self.spending, self._limits)
        try:
            return wait_for(_ask(caller, ledger, endpoint, request, read))
        finally:
            usage, spent = Usage.total(ledger.usage), Usage.total(ledger.spent)
            self.summary.add_verdict(Verdict(trace="", judge=name, usage=usage, spent=spent))

    def plan(self, runs: Runs, *, triage: bool = False) -> Plan:
        """What judging these runs would send, and where; with `triage`, naming their issues too."""
        plan, naming = Plan(), list[Needed]()
        cases = iterate(self.run(runs, Rehearsal(self.store, plan.add)))
        if triage and (namer := self._namer):
            from agentlocate.triage.naming import largest_request

            self.issues(self.fuse_all(cases), unsent=naming.append)
            if plan.usage.calls:  # the groups are not known until those calls are answered
                naming = [Needed("", "", "triage", namer.route, largest_request(self.summary.traces))]
        for _ in cases:
            pass
        for needed in naming:
            plan.add(needed)
        plan.traces = self.summary.traces
        plan.skipped, plan.notes = self.summary.skipped, self.summary.notes
        for member in self.pool.members:
            name = member.judge.name
            if member.traits.stored and name in self.summary.judges:
                plan.stored_calls += self.summary.judges[name].usage.calls
            elif not (member.traits.stored or member.traits.free):
                plan.uncounted.append(name)
        return plan

    async def run(self, runs: Runs, caller: Caller, *, ordered: bool = True) -> AsyncGenerator[Case, None]:
        """Judge with the given way of getting replies."""
        self.begin()
        self.summary.notes = caller.notes
        recall, workers = Recall(self.store, self.pool, keep=not isinstance(caller, Collector)), Workers()
        work = partial(
            self.procedure.run, caller, self.summary.add_verdict, recall=recall, compute=workers.compute
        )
        given = runs.traces if isinstance(runs, Input) else runs
        followed = given if isinstance(given, Traces) and given.follows else None
        refusals = self.spending.refusals
        endings = stream(self.traces(runs, workers.expect), work, ordered=ordered)
        async with aclosing(caller), aclosing(workers), aclosing(recall), aclosing(endings):
            async for ending in endings:
                case = self.count(ending)
                if followed:
                    del self.skipped[:-_LATEST_SKIPPED]
                    if self.spending.refusals > refusals and _BUDGET_SPENT not in self.summary.notes:
                        self.summary.notes.append(_BUDGET_SPENT)
                        followed.stop()
                if case:
                    yield case

    def begin(self) -> None:
        """Check the models' names, and start the accounts of a new run."""
        check_models(self.pool.llm_judges, self.store)
        self.summary, self.skipped = RunSummary(), []

    def count(self, ending: Case | Skipped) -> Case | None:
        """Enter a finished trace in the accounts, and give back its case if it has one."""
        if isinstance(ending, Skipped):
            self.skipped.append(ending)
            self.on_skip(ending)
        case = ending if isinstance(ending, Case) else None
        self.summary.add_case(case)
        return case

    def traces(self, runs: Runs, on_read: Callable[[Trace], Trace] = lambda trace: trace) -> Iterator[Trace]:
        """The runs as traces, with the outcome that `failed` gives them, compared with the passing runs."""
        traces, everything = as_input(runs)
        known = map(on_read, map(self._with_outcome, everything or ()))
        yield from compared(
            map(self._with_outcome, traces), known, self.procedure.blind, learn=everything is None
        )

    def _with_outcome(self, trace: Trace) -> Trace:
        failed = self._failed(trace) if self._failed else None
        if failed is None:
            return trace
        return trace.model_copy(update={"outcome": "failed" if failed else "succeeded"})


async def _ask(
    caller: Caller, ledger: Ledger, endpoint: Endpoint, request: Request, read: Callable[[Reply], T]
) -> T:
    async with aclosing(caller):
        return await caller.ask(ledger, endpoint, request, read)

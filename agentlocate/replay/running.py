"""Replays many traces: each one's reruns in turn, several traces at once, and every answer stored."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import closing

from agentlocate.engine.store import Store
from agentlocate.engine.store.reruns import RerunStore
from agentlocate.model import Attribution, Rerun, Trace
from agentlocate.replay.calling import RerunCaller, RerunError
from agentlocate.replay.evidence import Setup, search_of, updated
from agentlocate.replay.labelling import Searched, labels_of
from agentlocate.replay.priors import Experience
from agentlocate.replay.search import Search, Trial
from agentlocate.replay.settings import ReplaySettings, RerunFunction
from agentlocate.replay.summary import ReplaySummary

_TRIES = 2  # of a rerun that gives no answer, before it is taken to be impossible
_ERRORS_IN_A_ROW = 6  # end a trace's search
_CLAIM_POLL_S = 0.25


class Replayer:
    """One replay. A trace whose function never answers keeps the judges' attribution."""

    def __init__(
        self, store: Store, function: RerunFunction, settings: ReplaySettings, summary: ReplaySummary
    ) -> None:
        self.summary = summary
        self._store = store
        self._reruns = RerunStore(store)
        self._claims = store.claims()
        self._caller = RerunCaller(function, settings)
        self._settings = settings
        self._system = f"{settings.name or _name_of(function)} {settings.revision}".strip()
        self._experience: defaultdict[str | None, Experience] = defaultdict(Experience)
        # Runs with the same content share one search.
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._learned: set[str] = set()
        self._searched: list[tuple[Trace, Searched]] = []

    async def run(self, results: Sequence[tuple[Trace, Attribution]]) -> AsyncGenerator[Attribution, None]:
        """Each attribution, updated, as its search ends."""
        self._store.open()
        failed = [(trace, result) for trace, result in results if _has_culprit(trace, result)]
        self.summary.traces = len(failed)
        for trace, result in results:
            if not _has_culprit(trace, result):
                yield result
        # Few at a time and in order, so that the total cap leaves whole traces undone.
        slots = asyncio.Semaphore(self._settings.concurrency)

        async def one(trace: Trace, pooled: Attribution) -> Attribution:
            digest = trace.digest
            async with self._turns[digest], slots:
                while not self._claims.take(digest):  # noqa: ASYNC110  (another process cannot wake us)
                    await asyncio.sleep(_CLAIM_POLL_S)
                result = await self._replay(trace, digest, pooled)
                self._claims.release(digest)
            self.summary.done += 1
            return result

        tasks = [asyncio.create_task(one(*result)) for result in failed]
        with closing(self._claims):
            try:
                for task in asyncio.as_completed(tasks):
                    yield await task
            finally:
                for unfinished in tasks:
                    unfinished.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                self._store_labels()

    async def _replay(self, trace: Trace, digest: str, pooled: Attribution) -> Attribution:
        stored = self._reruns.search(digest, self._system)
        experience = self._experience[trace.system]
        try:
            points = await self._caller.points(trace)
            if not points:
                raise RerunError("the system cannot resume from any step of this run")
        except RerunError as error:
            self.summary.errors[str(error)] += 1
            self.summary.unfinished += 1
            return pooled
        priors = Setup.model_validate_json(stored.setup).priors if stored else experience.priors()
        setup, reruns = Setup(points=points, priors=priors), stored.reruns if stored else []
        self._reruns.begin(digest, self._system, setup.model_dump_json())
        is_new = digest not in self._learned
        self.summary.stored += len(reruns) * is_new
        search, finished = await self._search(trace, digest, pooled, setup, reruns)
        self.summary.unfinished += not finished
        if not search.reruns:
            return pooled
        if is_new:
            self._learned.add(digest)
            experience.add(search.likelihood)
        result = updated(trace, pooled, search)
        assert result.replay
        self.summary.outcomes[result.replay.outcome] += 1
        if finished or result.replay.confirmed:
            self._searched.append((trace, Searched(pooled.top.step, result)))
        return result

    async def _search(
        self, trace: Trace, digest: str, pooled: Attribution, setup: Setup, reruns: list[Rerun]
    ) -> tuple[Search, bool]:
        """Reruns until the search needs no more, or may have no more. False if it was cut short."""
        summary, errors, in_a_row = self.summary, Counter[Trial](), 0
        broken: list[Trial] = []
        search = search_of(trace, pooled, setup, reruns)
        while True:
            trial = search.next_trial()
            if trial is None or len(search.reruns) + errors.total() >= self._settings.max_reruns:
                # Without the points that never answered, so that other commands reach the same conclusion.
                points = [step for step in setup.points if Trial(step) not in broken]
                if points != setup.points:
                    self._reruns.begin(
                        digest, self._system, Setup(points=points, priors=setup.priors).model_dump_json()
                    )
                return search, not errors or search.conclusion().outcome != "narrowed"
            spent = summary.reruns >= self._settings.max_total_reruns
            if spent or in_a_row >= _ERRORS_IN_A_ROW or self._caller.stuck:
                summary.capped |= spent
                return search, False
            summary.reruns += 1
            try:
                rerun = await self._caller.rerun(trace, trial)
            except RerunError as error:
                summary.errors[str(error)] += 1
                errors[trial] += 1
                in_a_row += 1
                if errors[trial] >= _TRIES:
                    broken.append(trial)
                    search = search_of(trace, pooled, setup, search.reruns, broken)
            else:
                self._reruns.add(trace, digest, self._system, rerun)
                search.add(rerun)
                summary.seconds += rerun.seconds
                in_a_row = 0

    def _store_labels(self) -> None:
        labels = labels_of([searched for _, searched in self._searched])
        for (trace, _), label in zip(self._searched, labels, strict=True):
            self._store.set_replay_label(trace, label)
        self.summary.labels = Counter(str(label.sample) for label in labels if label)


def _has_culprit(trace: Trace, result: Attribution) -> bool:
    return not (result.error or result.looks_fine or trace.incomplete or trace.outcome == "succeeded")


def _name_of(function: RerunFunction) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', type(function).__qualname__)}"

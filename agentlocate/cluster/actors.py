"""The actors: one keeper of the store, and the workers that judge."""

import asyncio
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import ray

from agentlocate.engine.background import wait_for
from agentlocate.engine.caller import Caller
from agentlocate.engine.stages import Procedure, Result
from agentlocate.llm.budget import Budget
from agentlocate.llm.limits import Limits
from agentlocate.llm.types import Reply
from agentlocate.model import Trace, Usage
from agentlocate.store import Store


class Keeper:
    """Holds the one store, and the spending that a worker would forget when it dies."""

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)
        self._by_worker: dict[int, Usage] = {}
        self._by_trace: dict[str, dict[str, list[Usage]]] = {}

    def replies(self, key: str) -> list[Reply]:
        return self._store.replies(key)

    def add_reply(self, worker: int, key: str, trace: str, judge: str, reply: Reply) -> None:
        self._store.add_reply(key, trace, judge, reply)
        priced = reply.usage.model_copy(update={"cost_usd": reply.usage.cost_usd or 0})
        self._by_worker[worker] = Usage.total([self.spent_by(worker), priced])
        self._by_trace.setdefault(trace, {}).setdefault(judge, []).append(reply.usage)

    def spent_by(self, worker: int) -> Usage:
        return self._by_worker.get(worker, Usage.free())

    def settle(self, results: list[Result]) -> list[Result]:
        """A shard that was judged twice found its own replies stored, but this run did pay for them."""
        for result in results:
            verdicts = [*(result.case.verdicts if result.case else ()), *filter(None, [result.check])]
            paid = self._by_trace.pop(verdicts[0].trace, {}) if verdicts else {}
            for verdict in verdicts:
                if verdict.judge in paid:
                    verdict.spent = Usage.total(paid[verdict.judge])
        return results


@dataclass(frozen=True)
class _RemoteReplies:
    keeper: Any
    worker: int

    def open(self) -> None:
        """The driver has opened it."""

    def replies(self, key: str) -> list[Reply]:
        return list(ray.get(self.keeper.replies.remote(key)))

    def add_reply(self, key: str, trace: str, judge: str, reply: Reply) -> None:
        ray.get(self.keeper.add_reply.remote(self.worker, key, trace, judge, reply))


class Worker:
    """Judges shards within its share of the limits and of the run's budget."""

    def __init__(self, procedure: Procedure, budget: Budget, keeper: Any, number: int, workers: int) -> None:
        spent: Usage = ray.get(keeper.spent_by.remote(number))  # not zero after a restart
        share = {
            "usd": budget.usd and max(0.0, budget.usd / workers - (spent.cost_usd or 0)),
            "tokens": budget.tokens and max(0, budget.tokens // workers - spent.total_tokens),
        }
        limits = cache(partial(Limits, share=workers))
        self._procedure = procedure
        self._caller = Caller(_RemoteReplies(keeper, number), budget.model_copy(update=share), limits)

    def judge(self, shard: list[Trace]) -> list[Result]:
        # Defined here, since Ray would give an actor with an async method an event loop of its own.
        async def together() -> list[Result]:
            return await asyncio.gather(*(self._procedure.run(self._caller, trace) for trace in shard))

        return wait_for(together())

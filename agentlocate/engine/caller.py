"""Answers a judge's request from the store if it can, and else pays for it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TypeVar

from agentlocate.engine.store.store import PaidReply
from agentlocate.engine.writing import Replies, Writer
from agentlocate.errors import StoreError
from agentlocate.judges.protocol import Traits
from agentlocate.llm.budget import (
    LONGEST_REPLY,
    OUTPUT_ALLOWANCE,
    SHORTEST_REPLY,
    Cap,
    Spending,
    reserved,
    worst_case,
)
from agentlocate.llm.caching import SharedPrefixes
from agentlocate.llm.client import Client
from agentlocate.llm.errors import CallError, ContextOverflow, LimitTooHigh, LimitTooLow, TimedOut, Unreadable
from agentlocate.llm.limits import Limits
from agentlocate.llm.names import doubt_about
from agentlocate.llm.route import Route, resolve
from agentlocate.llm.types import Endpoint, Reply, Request
from agentlocate.model import Usage

T = TypeVar("T")

OVERFLOW = Reply(text="", finish="overflow", usage=Usage.free())
_CLAIM_POLL_S = 0.05
# Gemini stops a token or so short of the limit that it was given.
_NEARLY_ALL = 0.9


@dataclass(slots=True)
class Ledger:
    """The account of one verdict."""

    trace: str
    judge: str
    cap: Cap | None
    usage: list[Usage] = field(default_factory=list)
    spent: list[Usage] = field(default_factory=list)
    overflowed: list[str] = field(default_factory=list)

    def book(self, usage: Usage, *, new: bool) -> None:
        self.usage.append(usage)
        if new:
            self.spent.append(usage)
        # Stored replies count against a trace's cap too, or each rerun would spend it again.
        if self.cap:
            self.cap.pay(usage)


class Caller:
    """The calls of one run."""

    def __init__(self, store: Replies, spending: Spending, limits: Callable[[Endpoint], Limits]) -> None:
        self._store = store
        self._spending = spending
        self._limits = limits
        self._cap = spending.cap
        self._route = cache(resolve)
        self._clients: dict[Endpoint, Client] = {}
        self._allowances: dict[Endpoint, int] = {}
        self._ceilings: dict[Endpoint, int] = {}  # for models that have refused a higher limit
        self._in_flight: dict[str, asyncio.Event] = {}
        self._writer = Writer(store, self._stop)
        self._polling = asyncio.Lock()
        self._prefixes = SharedPrefixes()
        self.notes: list[str] = []  # what had to be worked around, for the summary

    def trace_cap(self) -> Cap | None:
        """A fresh allowance for one trace, if traces are capped."""
        return self._spending.trace_cap()

    def is_capped(self, ledger: Ledger) -> bool:
        """Whether a cap applies to this verdict's calls."""
        return bool(ledger.cap or self._cap)

    def may_run(self, judge: Traits) -> bool:
        """Whether such a judge takes part in this kind of run."""
        return True

    async def ask(
        self, ledger: Ledger, endpoint: Endpoint, request: Request, read: Callable[[Reply], T]
    ) -> T:
        """`Ask`, once bound to a ledger."""
        route = self._route(endpoint)
        key = route.request_key(request)
        while key in self._in_flight:  # two traces with the same text share one call
            await self._in_flight[key].wait()
        stored = self._store.replies(key)
        if answer := _reuse(ledger, route, stored, read):
            return answer[0]
        self._in_flight[key] = asyncio.Event()
        try:
            await self._claim(key)
            if answer := _reuse(ledger, route, self._store.replies(key)[len(stored) :], read):
                return answer[0]
            return read(await self._obtain(ledger, route, key, request))
        finally:
            self._writer.release(key)
            self._in_flight.pop(key).set()

    async def aclose(self) -> None:
        self._writer.close()
        for client in self._clients.values():
            await client.close()

    async def _claim(self, key: str) -> None:
        """Waits while another run on this store is paying for the same request."""
        if not await self._writer.claim(key):
            async with self._polling:  # one waiter at a time, since there can be thousands
                while not await self._writer.claim(key):  # noqa: ASYNC110  (the other run cannot wake us)
                    await asyncio.sleep(_CLAIM_POLL_S)

    def _note(self, judge: str, text: str) -> None:
        if (note := f'judge "{judge}": {text}') not in self.notes:
            self.notes.append(note)

    def _client(self, route: Route, judge: str) -> Client:
        if route.endpoint not in self._clients:
            client = Client(route, self._limits(route.endpoint), partial(self._note, judge))
            self._clients[route.endpoint] = client
            if doubt := doubt_about(route):
                (partial(self._note, judge) if doubt.kind == "notice" else client.stop)(doubt.message)
        return self._clients[route.endpoint]

    async def _obtain(self, ledger: Ledger, route: Route, key: str, request: Request) -> Reply:
        if ledger.cap:
            await asyncio.sleep(0)  # lets the trace's other judges book their stored replies first
        try:
            if self.is_capped(ledger):  # a cap's queue could hold a call until the cached prefix has expired
                reply = await self._within_caps(ledger, route, key, request)
            else:
                async with self._prefixes.turn(ledger.trace, route, request) as marked:
                    reply = await self._pay_for(ledger, route, key, marked)
        except ContextOverflow:
            ledger.overflowed.append(key)
            raise
        except CallError:
            ledger.book(Usage.free(), new=True)  # a call that was not sent is known to cost nothing
            raise
        # Noted only once a smaller view has been answered, so that a rerun goes straight to that one.
        while ledger.overflowed:
            await self._keep(ledger.overflowed.pop(), ledger, OVERFLOW)
        return reply

    async def _within_caps(self, ledger: Ledger, route: Route, key: str, request: Request) -> Reply:
        """A cap needs a limit on the reply. Where the user set none, ours adapts to the model."""
        if request.max_tokens is not None:
            return await self._pay_for(ledger, route, key, request)
        endpoint, shrunk = route.endpoint, False
        allowance = min(self._allowances.get(endpoint, OUTPUT_ALLOWANCE), self._ceiling(endpoint))
        reply = None
        while True:
            try:
                reply = await self._pay_for(ledger, route, key, replace(request, max_tokens=allowance))
            except ContextOverflow:  # some servers count the limit against their window
                if allowance <= SHORTEST_REPLY:
                    raise
                allowance, shrunk = max(SHORTEST_REPLY, allowance // 4), True
                continue
            except LimitTooHigh:
                if allowance // 2 < SHORTEST_REPLY:
                    raise
                allowance = self._ceilings[endpoint] = min(allowance // 2, self._ceiling(endpoint))
                self._note(ledger.judge, "the server refuses the usual limit on a reply, so it was lowered.")
                if reply:  # already paid for at this limit, and cut off
                    return reply
                continue
            except LimitTooLow:
                if shrunk or allowance >= self._ceiling(endpoint):
                    raise
            else:
                cut_by_us = reply.finish == "length" and reply.usage.output_tokens >= _NEARLY_ALL * allowance
                if not cut_by_us or shrunk or allowance >= self._ceiling(endpoint):
                    return reply
            allowance = self._allowances[endpoint] = allowance * 2  # a model that reasons at length

    def _ceiling(self, endpoint: Endpoint) -> int:
        return self._ceilings.get(endpoint, LONGEST_REPLY)

    async def _pay_for(self, ledger: Ledger, route: Route, key: str, request: Request) -> Reply:
        """A request that timed out is sent only once more, since each attempt may be billed."""
        try:
            return await self._call(ledger, route, key, request)
        except TimedOut:
            if not route.endpoint.retries:
                raise
        ledger.book(Usage(retries=1, cost_usd=0), new=True)
        return await self._call(ledger, route, key, request)

    async def _call(self, ledger: Ledger, route: Route, key: str, request: Request) -> Reply:
        client = self._client(route, ledger.judge)
        caps = [cap for cap in (ledger.cap, self._cap) if cap]
        async with reserved(caps, request, route.price) as limited:

            def pay_worst_case() -> None:
                for cap in caps:
                    cap.pay(worst_case(limited, route.price))

            try:
                reply = await client.call(limited, on_abandoned=pay_worst_case)
            except CallError as error:
                self._book(ledger, error.usage or Usage.free())
                if isinstance(error, TimedOut):
                    pay_worst_case()
                raise
            self._book(ledger, reply.usage)
            await self._keep(key, ledger, reply)
            return reply

    def _book(self, ledger: Ledger, usage: Usage) -> None:
        ledger.book(usage, new=True)
        self._spending.pay(usage)

    async def _keep(self, key: str, ledger: Ledger, reply: Reply) -> None:
        await self._writer.keep(PaidReply(key, ledger.trace, ledger.judge, reply))

    def _stop(self, error: StoreError) -> None:
        for client in self._clients.values():
            client.stop(str(error))


def _reuse(ledger: Ledger, route: Route, stored: list[Reply], read: Callable[[Reply], T]) -> tuple[T] | None:
    """The first stored reply that can be read, if any."""
    for reply in stored:
        if reply.usage.cost_usd is None and route.price:
            reply.usage.cost_usd = route.price.cost(reply.usage)
        ledger.book(reply.usage, new=False)
        if reply.finish == "overflow":
            raise ContextOverflow("the prompt is longer than the context window")
        with suppress(Unreadable):
            return (read(reply),)
    return None

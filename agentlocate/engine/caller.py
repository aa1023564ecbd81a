"""Answers a judge's request from the store if it can, and else pays for it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol, TypeVar

from agentlocate.errors import StoreError
from agentlocate.llm.budget import LONGEST_REPLY, OUTPUT_ALLOWANCE, SHORTEST_REPLY, Budget, Purse, reserved
from agentlocate.llm.client import Client
from agentlocate.llm.errors import CallError, ContextOverflow, Unreadable
from agentlocate.llm.limits import Limits
from agentlocate.llm.route import Route, resolve
from agentlocate.llm.types import Endpoint, Reply, Request
from agentlocate.model import Usage

T = TypeVar("T")

OVERFLOW = Reply(text="", finish="overflow", usage=Usage.free())


class Replies(Protocol):
    """The part of a store that calls need."""

    def open(self) -> None: ...
    def replies(self, key: str) -> list[Reply]: ...
    def add_reply(self, key: str, trace: str, judge: str, reply: Reply) -> None: ...


@dataclass(slots=True)
class Tab:
    """The account of one verdict."""

    trace: str
    judge: str
    purse: Purse | None
    usage: list[Usage] = field(default_factory=list)
    spent: list[Usage] = field(default_factory=list)
    overflowed: list[str] = field(default_factory=list)

    def book(self, usage: Usage, *, new: bool) -> None:
        self.usage.append(usage)
        if new:
            self.spent.append(usage)
        # Stored replies count against a trace's cap too, or each rerun would spend it again.
        if self.purse:
            self.purse.pay(usage)


class Caller:
    """The calls of one run."""

    def __init__(self, store: Replies, budget: Budget, limits: Callable[[Endpoint], Limits]) -> None:
        self._store = store
        self._budget = budget
        self._limits = limits
        self._purse = Purse.of("run's", budget.usd, budget.tokens)
        self._route = cache(resolve)
        self._clients: dict[Endpoint, Client] = {}
        self._allowances: dict[Endpoint, int] = {}
        self._in_flight: dict[str, asyncio.Event] = {}

    def trace_purse(self) -> Purse | None:
        """A fresh allowance for one trace, if traces are capped."""
        return Purse.of("trace's", self._budget.usd_per_trace, self._budget.tokens_per_trace)

    async def ask(self, tab: Tab, endpoint: Endpoint, request: Request, read: Callable[[Reply], T]) -> T:
        """`Ask`, once bound to a tab."""
        route = self._route(endpoint)
        key = route.request_key(request)
        while key in self._in_flight:  # two traces with the same text share one call
            await self._in_flight[key].wait()
        for reply in self._store.replies(key):
            if reply.usage.cost_usd is None and route.price:
                reply.usage.cost_usd = route.price.cost(reply.usage)
            tab.book(reply.usage, new=False)
            if reply.finish == "overflow":
                raise ContextOverflow("the prompt is longer than the context window")
            try:
                return read(reply)
            except Unreadable:
                continue
        self._in_flight[key] = asyncio.Event()
        try:
            return read(await self._obtain(tab, route, key, request))
        finally:
            self._in_flight.pop(key).set()

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _obtain(self, tab: Tab, route: Route, key: str, request: Request) -> Reply:
        client = self._clients.get(route.endpoint)
        if client is None:
            self._store.open()
            client = self._clients[route.endpoint] = Client(route, self._limits(route.endpoint))
        if tab.purse:
            await asyncio.sleep(0)  # lets the trace's other judges book their stored replies first
        try:
            reply = await self._within_caps(client, tab, route, key, request)
        except ContextOverflow:
            tab.overflowed.append(key)
            raise
        except CallError as error:
            tab.book(Usage(retries=error.retries, cost_usd=0), new=True)
            raise
        # Noted only once a smaller view has been answered, so that a rerun goes straight to that one.
        while tab.overflowed:
            self._keep(tab.overflowed.pop(), tab, OVERFLOW)
        return reply

    async def _within_caps(self, client: Client, tab: Tab, route: Route, key: str, request: Request) -> Reply:
        """A cap needs a limit on the reply. Where the user set none, ours adapts to the model."""
        purses = [purse for purse in (tab.purse, self._purse) if purse]
        ours = bool(purses) and request.max_tokens is None
        allowance, shrunk = self._allowances.get(route.endpoint, OUTPUT_ALLOWANCE), False
        while True:
            wanted = replace(request, max_tokens=allowance) if ours else request
            async with reserved(purses, wanted, route.price) as limited:
                try:
                    reply = await client.call(limited)
                except ContextOverflow:  # some servers count the limit against their window
                    if not ours or allowance <= SHORTEST_REPLY:
                        raise
                    allowance, shrunk = max(SHORTEST_REPLY, allowance // 4), True
                    continue
                self._keep(key, tab, reply)
                tab.book(reply.usage, new=True)
                if self._purse:
                    self._purse.pay(reply.usage)
            cut_by_us = ours and reply.finish == "length" and reply.usage.output_tokens >= allowance
            if not cut_by_us or shrunk or allowance >= LONGEST_REPLY:
                return reply
            allowance = self._allowances[route.endpoint] = allowance * 2  # a model that reasons at length

    def _keep(self, key: str, tab: Tab, reply: Reply) -> None:
        try:
            self._store.add_reply(key, tab.trace, tab.judge, reply)
        except StoreError as error:
            for client in self._clients.values():
                client.stop(str(error))
            raise

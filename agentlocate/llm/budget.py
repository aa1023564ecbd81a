"""Dollar and token caps that hold however many calls are in flight."""

import asyncio
import math
import threading
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import replace

import orjson
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from agentlocate.llm.counting import most_tokens
from agentlocate.llm.errors import Deferred, Fatal
from agentlocate.llm.types import Price, Request
from agentlocate.model import Usage

# Under a cap every reply needs a length limit. This one leaves room for reasoning.
OUTPUT_ALLOWANCE = 4096
SHORTEST_REPLY = 400
LONGEST_REPLY = 32_768


class Budget(BaseModel):
    """Caps on what a command or a `Locator` may spend in all, and on each trace."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    usd: NonNegativeFloat | None = None
    tokens: NonNegativeInt | None = None
    usd_per_trace: NonNegativeFloat | None = None
    tokens_per_trace: NonNegativeInt | None = None


class Cap:
    """What is left under one pair of caps, and what calls in flight have reserved of it."""

    def __init__(self, scope: str, usd: float | None, tokens: int | None) -> None:
        self.scope = scope
        self._usd = math.inf if usd is None else usd
        self._tokens = math.inf if tokens is None else tokens
        self.refusals = 0  # calls that it had no room for
        self._held: list[tuple[float, int]] = []
        # Calls on one Locator can come from several threads, each with its own event loop.
        self._lock = threading.Lock()
        self._waiting: deque[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = deque()

    @classmethod
    def of(cls, scope: str, usd: float | None, tokens: int | None) -> "Cap | None":
        """A cap, if there is any cap."""
        return None if usd is None and tokens is None else cls(scope, usd, tokens)

    def pay(self, usage: Usage) -> None:
        with self._lock:
            self._usd -= usage.cost_usd or 0
            self._tokens -= usage.total_tokens

    @property
    def left(self) -> dict[str, float]:
        """Under each of the caps that is set, by its name in `Budget`."""
        caps = {"usd": self._usd, "tokens": self._tokens}
        return {name: max(0, left) for name, left in caps.items() if left < math.inf}

    @asynccontextmanager
    async def hold(
        self, input_tokens: int, output: int, least: int, price: Price | None
    ) -> AsyncIterator[int]:
        """Reserve a call's worst case, and yield its output limit: `output`, or as few as `least`."""
        if price is None and self._usd < math.inf:
            raise Fatal("a dollar cap needs this model's price. Set price in the pool, or cap tokens.")
        price = price or Price(input=0, output=0)
        input_usd = input_tokens * max(price.input, price.cache_write or 0) / 1e6
        turn = asyncio.Event()
        waiter = (asyncio.get_running_loop(), turn)
        with self._lock:  # in order of arrival, so that a cap leaves whole traces undone
            self._waiting.append(waiter)
        try:
            while True:
                with self._lock:
                    room = self._room(input_tokens, input_usd, price)
                    if self._waiting[0] is waiter and (room >= output or not self._held):
                        if room < least:
                            self.refusals += 1
                            raise Deferred(f"not asked: the {self.scope} budget does not cover the call")
                        output = int(min(output, room))
                        reserved = (input_usd + output * price.output / 1e6, input_tokens + output)
                        self._held.append(reserved)
                        break
                await turn.wait()
                turn.clear()
        finally:
            with self._lock:
                self._waiting.remove(waiter)
                self._wake_next()
        try:
            yield output
        finally:
            with self._lock:
                self._held.remove(reserved)
                self._wake_next()

    def _wake_next(self) -> None:
        if self._waiting:
            loop, turn = self._waiting[0]
            loop.call_soon_threadsafe(turn.set)

    def _room(self, input_tokens: int, input_usd: float, price: Price) -> float:
        """The output tokens that a call could still have."""
        usd = self._usd - input_usd - sum(usd for usd, _ in self._held)
        tokens = self._tokens - input_tokens - sum(tokens for _, tokens in self._held)
        if usd < 0:
            return -1
        return min(tokens, usd * 1e6 / price.output if price.output else math.inf)


class Spending:
    """A budget in use. What one run spends is gone for the next."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.cap = Cap.of("run's", budget.usd, budget.tokens)

    def trace_cap(self) -> Cap | None:
        """A fresh allowance for one trace, if traces are capped."""
        return Cap.of("trace's", self.budget.usd_per_trace, self.budget.tokens_per_trace)

    def pay(self, usage: Usage) -> None:
        """Count what was paid for elsewhere, as on a cluster."""
        if self.cap:
            self.cap.pay(usage)

    @property
    def refusals(self) -> int:
        """The calls that the run's cap has turned away."""
        return self.cap.refusals if self.cap else 0

    @property
    def left(self) -> Budget:
        return self.budget.model_copy(update=self.cap.left if self.cap else {})


def reserved(
    caps: Sequence[Cap], request: Request, price: Price | None
) -> AbstractAsyncContextManager[Request]:
    """The request, limited to what every cap can pay. Pay them before leaving the block."""
    return _reserved(caps, request, price) if caps else nullcontext(request)


@asynccontextmanager
async def _reserved(caps: Sequence[Cap], request: Request, price: Price | None) -> AsyncIterator[Request]:
    output = request.max_tokens or OUTPUT_ALLOWANCE
    async with (
        caps[0].hold(_most_input_tokens(request), output, min(output, SHORTEST_REPLY), price) as allowed,
        reserved(caps[1:], replace(request, max_tokens=allowed), price) as limited,
    ):
        yield limited


def worst_case(request: Request, price: Price | None) -> Usage:
    """The most that a request with a limit on its reply can take."""
    usage = Usage(input_tokens=_most_input_tokens(request), output_tokens=request.max_tokens or 0)
    usage.cost_usd = price.cost(usage) if price else None
    return usage


def _most_input_tokens(request: Request) -> int:
    text = "".join(message.content for message in request.messages) + orjson.dumps(request.schema).decode()
    return most_tokens(text) + 50  # and the chat template

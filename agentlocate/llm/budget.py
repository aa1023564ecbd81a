"""Dollar and token caps that hold however many calls are in flight."""

import asyncio
import math
import string
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import orjson
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from agentlocate.llm.errors import Deferred, Fatal
from agentlocate.llm.types import Price, Request
from agentlocate.model import Usage

# Under a cap every reply needs a length limit. This one leaves room for reasoning.
OUTPUT_ALLOWANCE = 4096
SHORTEST_REPLY = 400
LONGEST_REPLY = 32_768
_PROSE = (string.ascii_letters + " ").encode()


class Budget(BaseModel):
    """Caps on what one run, and one trace, may take."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    usd: NonNegativeFloat | None = None
    tokens: NonNegativeInt | None = None
    usd_per_trace: NonNegativeFloat | None = None
    tokens_per_trace: NonNegativeInt | None = None


class Purse:
    """What is left under one pair of caps, and what calls in flight have reserved of it."""

    def __init__(self, scope: str, usd: float | None, tokens: int | None) -> None:
        self.scope = scope
        self._usd = math.inf if usd is None else usd
        self._tokens = math.inf if tokens is None else tokens
        self._held: list[tuple[float, int]] = []
        self._settled = asyncio.Event()
        self._queue = asyncio.Lock()

    @classmethod
    def of(cls, scope: str, usd: float | None, tokens: int | None) -> "Purse | None":
        """A purse, if there is any cap."""
        return None if usd is None and tokens is None else cls(scope, usd, tokens)

    def pay(self, usage: Usage) -> None:
        self._usd -= usage.cost_usd or 0
        self._tokens -= usage.total_tokens

    @asynccontextmanager
    async def hold(
        self, input_tokens: int, output: int, least: int, price: Price | None
    ) -> AsyncIterator[int]:
        """Reserve a call's worst case, and yield its output limit: `output`, or as few as `least`."""
        if price is None and self._usd < math.inf:
            raise Fatal("a dollar cap needs this model's price. Set price in the pool, or cap tokens.")
        price = price or Price(input=0, output=0)
        input_usd = input_tokens * max(price.input, price.cache_write or 0) / 1e6
        async with self._queue:  # in order of arrival, so that a cap leaves whole traces undone
            while (room := self._room(input_tokens, input_usd, price)) < output and self._held:
                self._settled.clear()
                await self._settled.wait()
            if room < least:
                raise Deferred(f"not asked: the {self.scope} budget does not cover the call")
            output = int(min(output, room))
            reserved = (input_usd + output * price.output / 1e6, input_tokens + output)
            self._held.append(reserved)
        try:
            yield output
        finally:
            self._held.remove(reserved)
            self._settled.set()

    def _room(self, input_tokens: int, input_usd: float, price: Price) -> float:
        """The output tokens that a call could still have."""
        usd = self._usd - input_usd - sum(usd for usd, _ in self._held)
        tokens = self._tokens - input_tokens - sum(tokens for _, tokens in self._held)
        if usd < 0:
            return -1
        return min(tokens, usd * 1e6 / price.output if price.output else math.inf)


@asynccontextmanager
async def reserved(purses: Sequence[Purse], request: Request, price: Price | None) -> AsyncIterator[Request]:
    """The request, limited to what every purse can pay. Pay them before leaving the block."""
    if not purses:
        yield request
        return
    output = request.max_tokens or OUTPUT_ALLOWANCE
    async with (
        purses[0].hold(_most_input_tokens(request), output, min(output, SHORTEST_REPLY), price) as allowed,
        reserved(purses[1:], replace(request, max_tokens=allowed), price) as limited,
    ):
        yield limited


def _most_input_tokens(request: Request) -> int:
    """A pessimistic count: a token for three letters or spaces, and one for every other byte."""
    raw = "".join(message.content for message in request.messages).encode() + orjson.dumps(request.schema)
    other = len(raw.translate(None, _PROSE))
    return (len(raw) - other) // 3 + other + 50  # and the chat template

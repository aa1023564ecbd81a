"""A request to a model, where it goes, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from agentlocate.model import Usage

CHARS_PER_TOKEN = 4


def estimate_tokens(text: str) -> int:
    """A rough count for budgets and views. Counting bytes allows for scripts with dearer characters."""
    return -(-(len(text) if text.isascii() else len(text.encode())) // CHARS_PER_TOKEN)


class Price(BaseModel):
    """US dollars per million tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Endpoint(BaseModel):
    """A model, how to reach it and how hard it may be driven."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(min_length=1)
    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: PositiveInt = 16
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout_s: PositiveFloat = 120
    retries: int = Field(default=5, ge=0)
    structured: bool = True
    price: Price | None = None


class Message(NamedTuple):
    """One turn of a prompt."""

    role: Literal["system", "user"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """All that affects a reply, apart from the model."""

    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    logprobs: bool = False
    # The step numbers on offer, for models that score candidates in place of writing text.
    choices: tuple[int, ...] = ()

    @property
    def tokens(self) -> int:
        """The estimated input tokens."""
        return sum(estimate_tokens(message.content) for message in self.messages)


class Token(NamedTuple):
    """A token of a reply, with the log-probabilities of those that could have stood there."""

    text: str
    alternatives: dict[str, float]


class Reply(BaseModel):
    """A model's answer. Usage is as the server reported it, or else marked as estimated."""

    text: str
    finish: Literal["stop", "length", "refusal"] = "stop"
    tokens: list[Token] | None = None
    usage: Usage


class Transport(Protocol):
    """Makes one attempt at a request. Retries, limits and the store sit above it."""

    async def send(self, request: Request) -> Reply:
        """Raises a `CallError` on failure."""

    async def close(self) -> None:
        """Release connections or memory."""

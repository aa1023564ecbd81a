"""A request to a model, where it goes, and what comes back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from string import Template
from typing import Any, Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

import orjson
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from agentlocate.llm.counting import likely_tokens
from agentlocate.llm.fallbacks import Option
from agentlocate.masking import mask
from agentlocate.model import Usage

CHARS_PER_TOKEN = 4
# Fixed for good: stored replies are found by these.
_ALWAYS_IN_KEY = ("messages", "schema", "temperature", "max_tokens", "logprobs", "choices", "sample")
_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)
# Through these, extra_body could get past the caps, or send the trace where a dry run does not show.
_NOT_EXTRA = {
    *("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"),
    *("api_base", "base_url", "api_key", "api_version", "headers", "extra_headers", "timeout", "max_retries"),
}


def estimate_tokens(text: str) -> int:
    """A rough count, for fitting views. Counting bytes allows for scripts with dearer characters."""
    return -(-(len(text) if text.isascii() else len(text.encode())) // CHARS_PER_TOKEN)


class Price(BaseModel):
    """US dollars per million tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    batch: NonNegativeFloat = 0.5  # the share of these prices that a batch request pays

    def cost(self, usage: Usage) -> float:
        """Dollars for the tokens of one call."""
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        return (
            fresh * self.input
            + usage.cached_tokens * (self.input if self.cached is None else self.cached)
            + usage.cache_write_tokens * (self.input if self.cache_write is None else self.cache_write)
            + usage.output_tokens * self.output
        ) / 1e6


class Endpoint(BaseModel):
    """A model, how to reach it and how hard it may be driven."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    name: str = Field(min_length=1)
    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: PositiveInt = 16
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout_s: PositiveFloat = 600  # as long as the SDKs of OpenAI and Anthropic wait
    retries: int = Field(default=6, ge=0)
    structured: bool = True
    price: Price | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, JsonValue] | None = None
    headers: dict[str, str] | None = None  # values name their secrets, as $VARIABLE
    api_version: str | None = None

    def __hash__(self) -> int:
        return hash((self.name, self.model))  # pydantic's own would fail on the tables

    @property
    def reply_settings(self) -> dict[str, Any]:
        """The settings here that change a reply, where they are set."""
        settings = {"reasoning_effort": self.reasoning_effort, "extra_body": self.extra_body}
        return {name: value for name, value in settings.items() if value}

    @field_validator("reasoning_effort")
    @classmethod
    def _any_case_of_effort(cls, effort: str | None) -> str | None:
        return effort and effort.strip().lower()

    @field_validator("api_version", mode="before")
    @classmethod
    def _version_as_text(cls, version: object) -> object:
        return version and str(version)  # TOML reads 2024-10-21 without quotes as a date

    @field_validator("extra_body")
    @classmethod
    def _only_extras(cls, body: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if taken := sorted(_NOT_EXTRA.intersection(body or ())):
            raise ValueError(f'"{taken[0]}" cannot be set here')
        # In one order, so that reordering a pool file changes no request's key.
        return body and orjson.loads(orjson.dumps(body, option=orjson.OPT_SORT_KEYS))

    @field_validator("headers")
    @classmethod
    def _no_secret_values(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        # These values are kept in the store and in written pool files.
        for name, value in (headers or {}).items():
            template = Template(value)
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isprintable() and template.is_valid()):
                raise ValueError('write each as Name = "one line", with $$ for a dollar sign')
            variables = template.get_identifiers()
            literal = template.substitute(dict.fromkeys(variables, ""))
            if mask(literal) != literal or (_SECRET_HEADER.search(name) and not variables):
                raise ValueError(f'take the value of {name} from an environment variable, such as "$MY_KEY"')
        return headers

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write it in full, such as http://127.0.0.1:8000/v1")
        if parts.username:
            raise ValueError("leave credentials out of it, and name a key in api_key_env")
        return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # The name is quoted in messages, so a key pasted here by mistake must not pass for one.
        if name is not None and (not name.isidentifier() or mask(name) != name):
            raise ValueError("give the name of an environment variable, not the key itself")
        return name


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
    # Tells apart requests that are alike but should each get a reply of their own.
    sample: int = 0
    # These two are set on the way out, after the store's key has been taken.
    cached_prefix: int = 0  # the characters of the last message that the provider is to cache
    refused: frozenset[Option] = frozenset()

    @property
    def identity(self) -> dict[str, Any]:
        """What the store's key is made of. A newer field counts only when set, so adding it changes none."""
        return {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default or field.name in _ALWAYS_IN_KEY
        }

    @property
    def tokens(self) -> int:
        """The estimated input tokens."""
        return sum(likely_tokens(message.content) for message in self.messages)


class Token(NamedTuple):
    """A token of a reply."""

    text: str
    logprob: float


class Reply(BaseModel):
    """A model's answer. Usage is as the server reported it, or else marked as estimated."""

    text: str
    finish: Literal["stop", "length", "refusal", "overflow"] = "stop"
    tokens: list[Token] | None = None
    usage: Usage


class Transport(Protocol):
    """Makes one attempt at a request. Retries, limits and the store sit above it."""

    async def send(self, request: Request) -> Reply:
        """Raises a `CallError` on failure."""

    async def close(self) -> None:
        """Release connections or memory."""

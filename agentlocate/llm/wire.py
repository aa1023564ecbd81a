"""The OpenAI chat protocol, which both transports and batch files speak."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from agentlocate.llm.errors import CallError, ContextOverflow, Fatal, Transient, Unsupported
from agentlocate.llm.route import OPENAI, Route
from agentlocate.llm.types import Reply, Request, Token, estimate_tokens
from agentlocate.model import Usage

_OVERFLOW = re.compile(
    r"context[ _]?(length|size|window)|(prompt|input) is too long|maximum (model length|number of tokens)"
    r"|reduce the length|request too large|too many (input )?tokens",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_hard_limit", re.IGNORECASE)
_BAD_KEY = re.compile(
    r"api[ _]key.{0,20}(invalid|not valid)|(invalid|incorrect|missing).{0,20}api[ _]key", re.I
)
_BAD_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|not a valid model|provider not provided"
    r"|model\b.{0,100}(not found|not exist)",
    re.IGNORECASE,
)
_OPTIONAL = {
    "logprobs": re.compile("logprobs", re.IGNORECASE),
    "schema": re.compile("response[_ ]format|json[_ ]schema|structured output|grammar", re.IGNORECASE),
}


def request_body(route: Route, request: Request) -> dict[str, Any]:
    """Only what was asked for is sent: reasoning models refuse even a default temperature."""
    body: dict[str, Any] = {"model": route.model, "messages": [m._asdict() for m in request.messages]}
    if request.schema and route.endpoint.structured:
        schema = {"name": "verdict", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.max_tokens is not None:
        body["max_completion_tokens" if route.base_url == OPENAI else "max_tokens"] = request.max_tokens
    if request.logprobs:
        body["logprobs"] = True
    return body


def read_completion(body: Any, input_estimate: int) -> Reply:
    """The reply in a chat completion. `input_estimate` stands in where the server reports no usage."""
    try:
        choice = (body["choices"] or [{"message": {}}])[0]
        message = choice["message"]
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part.get("text") or "" for part in text)
        refused = message.get("refusal") or choice.get("finish_reason") == "content_filter"
        tokens = (choice.get("logprobs") or {}).get("content")
        return Reply(
            text=text,
            finish="refusal" if refused else "length" if choice.get("finish_reason") == "length" else "stop",
            tokens=[Token(token["token"], token["logprob"]) for token in tokens] if tokens else None,
            usage=_usage(body.get("usage") or {}, input_estimate, text),
        )
    except (LookupError, TypeError, AttributeError, ValueError):
        raise Transient(f"the server's answer is not a chat completion: {str(body)[:200]}") from None


def _usage(reported: Mapping[str, Any], input_estimate: int, text: str) -> Usage:
    if not reported.get("prompt_tokens") and not reported.get("completion_tokens"):
        return Usage(
            calls=1, input_tokens=input_estimate, output_tokens=estimate_tokens(text), estimated=True
        )
    prompt = reported.get("prompt_tokens_details") or {}
    completion = reported.get("completion_tokens_details") or {}
    return Usage(
        calls=1,
        input_tokens=reported.get("prompt_tokens") or 0,
        output_tokens=reported.get("completion_tokens") or 0,
        total_tokens=reported.get("total_tokens") or 0,
        cached_tokens=prompt.get("cached_tokens") or reported.get("prompt_cache_hit_tokens") or 0,
        cache_write_tokens=prompt.get("cache_write_tokens") or prompt.get("cache_creation_tokens") or 0,
        reasoning_tokens=completion.get("reasoning_tokens") or 0,
        cost_usd=reported["cost"] if isinstance(reported.get("cost"), int | float) else None,
    )


def is_overflow(text: str) -> bool:
    """Whether an error says that the prompt was too long."""
    return bool(_OVERFLOW.search(text))


def failure(route: Route, status: int, text: str, headers: Mapping[str, str]) -> CallError:
    """What an error status means for the next attempt, with what the user can change."""
    text = text[:4000]
    what = f"{status} from {route.destination}"
    said = f"{what}: {_server_message(text)}"
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        # The server's words are left out: they often quote part of the key.
        if route.key_env:
            return Fatal(f"{what}. Set {route.key_env} to a valid key, or change api_key_env.")
        return Fatal(f"{what}. Put a valid key in an environment variable, and name that in api_key_env.")
    if status == 402 or _NO_CREDIT.search(text):
        return Fatal(f"{said}. Add credit to the account.")
    if status in (400, 413, 422, 429, 500) and is_overflow(text):
        return ContextOverflow(said)
    if status in (408, 409, 425, 429) or status >= 500:
        return Transient(said, retry_after=_retry_after(headers), throttled=status in (429, 529))
    if status == 413:
        return ContextOverflow(said)
    for field, pattern in _OPTIONAL.items():
        if status in (400, 422) and pattern.search(text):
            return Unsupported(said, field)
    if status in (403, 404, 405) or status < 400 or _BAD_MODEL.search(text):
        return Fatal(
            f'{said}. Check the model name "{route.endpoint.model}", base_url and the key\'s rights.'
        )
    if "temperature" in text:
        return Fatal(f"{said}. Remove temperature from this judge.")
    return CallError(said)


def _server_message(text: str) -> str:
    with suppress(ValueError, LookupError, TypeError):  # proxies answer in HTML or plain text
        text = str(orjson.loads(text)["error"]["message"])
    return " ".join(text.split())[:300].rstrip(".") or "no message"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers["retry-after"]
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except (KeyError, ValueError):
        return None

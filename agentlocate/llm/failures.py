"""Reads a provider's error: what should happen next, and what the user can change."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import orjson

from agentlocate.llm.errors import CallError, ContextOverflow, Fatal, Transient, Unsupported
from agentlocate.llm.route import Route


def _any(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_OVERFLOW = _any(
    "context[ _]?(length|size|window)",
    "(prompt|input) is too long",
    "maximum ((model|prompt) length|number of tokens)",
    "reduce the length",
    "too many input tokens",
    "max_new_tokens` must be",
)
_NO_CREDIT = _any("insufficient_quota", "credit balance", "billing_hard_limit", "api usage limits")
_BAD_KEY = _any("api[ _]key.{0,20}(invalid|not valid)", "(invalid|incorrect|missing).{0,20}api[ _]key")
_BAD_MODEL = _any(
    "model_(not_found|decommissioned)",
    "(invalid|unknown|not a valid) model",
    r"model\b.{0,100}(not found|not exist)",
    "provider not provided",
    "location is not supported",
)
_MODERATED = _any("flagged", "moderation", "content.(policy|filter)", "guardrail")
_OPTIONAL = {
    "logprobs": _any("logprobs"),
    "schema": _any("(response|output)[_ ]format", "json[_ ](schema|mode)", "structured output", "grammar"),
}
_WAIT = re.compile(r"(?:retryDelay\W{1,6}|(?:retry|try again) in )(\d+(?:\.\d+)?) ?s", re.IGNORECASE)


def is_overflow(status: int, text: str) -> bool:
    """Whether the prompt was too long. A rate limit can sound the same, but passes if it is waited out."""
    if status == 429:
        return "request too large" in text.lower()  # more than a whole minute's allowance
    return status == 413 or (status in (400, 422, 500) and bool(_OVERFLOW.search(text)))


def failure(route: Route, status: int, text: str, headers: Mapping[str, str]) -> CallError:
    """The error for a status and its body."""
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
    if is_overflow(status, text):
        return ContextOverflow(said)
    if status in (408, 409, 425, 429) or status >= 500:
        throttled = status in (429, 529) or "overloaded" in text.lower()
        return Transient(said, retry_after=_retry_after(headers, text), throttled=throttled)
    if _MODERATED.search(text):  # about this trace, not about the judge
        return CallError(said)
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


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    with suppress(KeyError, ValueError):
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers["retry-after"]
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    stated = _WAIT.search(text)  # Gemini says it only in the body
    return float(stated[1]) if stated else None

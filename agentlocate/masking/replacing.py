"""Puts placeholders where the secrets were."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

from agentlocate.masking.finding import Found, find
from agentlocate.masking.remembering import find_once, main_text
from agentlocate.masking.searching import Words
from agentlocate.masking.values import looks_random
from agentlocate.masking.walking import Record, map_strings, strings
from agentlocate.model import Trace

MASK = "[masked]"

_NUMBERED = re.compile(r"\[masked (\d{1,7})\]")
# Masking one of these wherever it recurs would hide ordinary words, and so give the password away.
_ORDINARY = re.compile(
    r"(?i).{0,5}|password|secret|postgres|example|default|changeme|testing|database|system|manager|oracle"
    r"|airflow|elastic|rabbitmq|grafana|wordpress|ubuntu|docker|welcome|administrator"
)
_LONGEST_RECURRING = 4096
_DISTINCT = 16  # a secret this long is masked even inside a longer word
_FEW = 6  # spellings, for which a plain search for each is quicker than one for all
_JOINED_BEFORE = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!-[a-zA-Z])(?<!%[0-9A-F]{2})(?<!\\u[0-9a-f]{4})")
_JOINED_AFTER = re.compile(r"[A-Za-z0-9]")
# Thai, Chinese, Japanese and Korean go on after a value without a space.
_BEFORE_PROSE = re.compile(r"[^\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]+")

Span = tuple[int, int, str]  # start, end and the secret


def mask(text: str, secrets: Sequence[str] = ()) -> str:
    """The text, with each credential that it holds, and any of `secrets`, replaced by `[masked]`."""
    spans = _spans([text], find([text]), [*secrets, *environment_secrets()])
    return _replaced(text, spans[text], lambda _: MASK) if spans else text


def secrets_in(text: str) -> list[str]:
    """The credentials in a text that are worth masking in others too, where they may lack their name."""
    spans = _spans([text], find([text]), ()).get(text, ())
    return [secret for *_, secret in spans if not _ORDINARY.fullmatch(secret)]


def has_secrets(trace: Trace) -> bool:
    """Whether its task, steps or feedback hold a credential that the rules find."""
    return bool(find_once(strings(main_text(trace))))


def masked(record: Record, *, beside: Trace | None = None, secrets: Sequence[str] = ()) -> Record:
    """The record with its credentials, and any of `secrets`, masked; the same object if it has none.

    Secrets become `[masked 1]`, `[masked 2]` and so on, in order of appearance. Unlike a hash, a number
    cannot confirm a guess. `beside` is the trace that the record speaks of, whose secrets keep their numbers.
    """
    trace = record if isinstance(record, Trace) else beside
    # What every judge sees comes first, so that a label or a new id never changes a number in a prompt.
    shown = strings(main_text(trace)) if trace else []
    rest = trace.model_copy(update={"steps": []}) if trace else None
    own = strings((rest, None if record is trace else record))
    texts = list(dict.fromkeys(shown + own))
    marked, known = find_once(shown) | find(texts[len(shown) :]), [*secrets, *environment_secrets()]
    # The trace's text is searched for recurrences only to number them, which a clean record does not need.
    if record is not trace and not marked and not _spans(own, {}, known):
        return record
    if not (spans := _spans(texts, marked, known)):
        return record
    placeholders = _numbered(texts, spans)
    # Runs whose ids differ only in a key must stay apart, and a random key is too long to guess.
    for name in (trace.id, trace.group or "") if trace else ():
        for *_, secret in spans.get(name, ()):
            if len(secret) >= _DISTINCT and looks_random(secret):
                placeholders[secret] = f"[masked {hashlib.sha256(secret.encode()).hexdigest()[:10]}]"
    return map_strings(
        record, lambda text: _replaced(text, spans[text], placeholders.__getitem__) if text in spans else text
    )


def environment_secrets() -> tuple[str, ...]:
    """This process's keys can have any shape, so they are found by value."""
    # `os.environ` decodes each name that it lists, which would be a third of the time that masking takes.
    return _environment_secrets(tuple(getattr(os.environ, "_data", os.environ).items()))


@lru_cache(1)
def _environment_secrets(_undecoded: Hashable) -> tuple[str, ...]:
    values = (
        os.environ[name] for name in os.environ if name.endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))
    )
    return tuple(value for value in values if len(value) >= 12)


def _spans(
    texts: Sequence[str], marked: dict[str, list[Found]], known: Sequence[str]
) -> dict[str, list[Span]]:
    """For each text that has any, the secrets in order, including where they recur without their name."""
    named = {text: [(start, end, text[start:end]) for start, end, _ in at] for text, at in marked.items()}
    found = {secret for spans in named.values() for *_, secret in spans if len(secret) <= _LONGEST_RECURRING}
    found |= {value[0] for secret in found if (value := _BEFORE_PROSE.match(secret))}
    recurring = {secret for secret in found if not _ORDINARY.fullmatch(secret)}
    if sought := recurring.union(filter(None, known)):
        for text, span in _recurrences(texts, frozenset(sought), known):
            named.setdefault(text, []).append(span)
    return {text: _merged(spans) for text, spans in named.items()}


@lru_cache(2)  # most traces hold no secret, so only the process's own keys are sought, again and again
def _spellings(secrets: frozenset[str]) -> tuple[Words, dict[str, str]]:
    """A secret is spelled differently inside a URL or a JSON string."""
    secret_of: dict[str, str] = {}
    for secret in sorted(secrets, key=lambda secret: (len(secret), secret)):
        plain = secret_of.get(secret, secret)
        for spelling in (
            secret,
            quote(secret, safe="", errors="replace"),
            unquote(secret),
            json.dumps(secret)[1:-1],
        ):
            secret_of.setdefault(spelling, plain)
    return Words(secret_of), secret_of


def _recurrences(
    texts: Sequence[str], sought: frozenset[str], known: Sequence[str]
) -> Iterator[tuple[str, Span]]:
    words, secret_of = _spellings(sought)
    if len(secret_of) <= _FEW:
        texts = [text for text in texts if any(map(text.__contains__, secret_of))]
    for text, word, start in words.places(texts):
        end = start + len(word)
        # Outside ASCII a longer secret may only seem to stand here, and hide a shorter one that does.
        if text[start:end] not in secret_of and (shorter := _BEFORE_PROSE.match(text, start, end)):
            end = shorter.end()
        secret = secret_of.get(text[start:end])
        inside_word = _JOINED_BEFORE.match(text, start) or _JOINED_AFTER.match(text, end)
        if secret and (not inside_word or len(word) >= _DISTINCT or secret in known):
            yield text, (start, end, secret)


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Overlapping spans become one. Of equal ones the later counts, which has the plain spelling."""
    merged: list[Span] = []
    secret_at = {(start, -end): secret for start, end, secret in spans}
    for (start, back), secret in sorted(secret_at.items()):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], -back), merged[-1][2])
        else:
            merged.append((start, -back, secret))
    return merged


def _numbered(texts: Iterable[str], spans: dict[str, list[Span]]) -> dict[str, str]:
    placeholders: dict[str, str] = {}
    last = 0
    for text in texts:
        # A number that is already in the text, as in a judge's reason, stands for another secret.
        last = max(last, max((int(found[1]) for found in _NUMBERED.finditer(text)), default=0))
        for *_, secret in spans.get(text, ()):
            if secret not in placeholders:
                last += 1
                placeholders[secret] = f"[masked {last}]"
    return placeholders


def _replaced(text: str, spans: Iterable[Span], placeholder: Callable[[str], str]) -> str:
    parts, done = [], 0
    for start, end, secret in spans:
        parts += [text[done:start], placeholder(secret)]
        done = end
    return "".join([*parts, text[done:]])

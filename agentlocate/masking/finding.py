"""Runs the rules over a text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from agentlocate.masking import manifests
from agentlocate.masking.columns import column
from agentlocate.masking.names import KEYWORDS, Holds, holds
from agentlocate.masking.rules import LONGEST, NAMED_RULES, RULES
from agentlocate.masking.searching import Words
from agentlocate.masking.values import is_bare_secret, is_literal, is_secret, looks_random

_REST_OF_NAME = re.compile(
    r"(?i:pass(?:word|wd|phrase|code)?|pwd?|psk|salt|secrets?|token|keys?|credentials?|auth)(?![a-z])[\w-]{0,24}+"
)
_START_OF_NAME = re.compile(r"(?:[A-Za-z0-9_-](?!(?<=[nrt])\\))*")  # matched backwards
_QUALIFIER = re.compile(r"(?i)\b(api|access|secret|private|license|auth|subscription|page)[ .]$")
_IN_A_PHRASE = re.compile(r"[a-zA-Z] $")  # an annual pass
_REST_OF_WORD = re.compile(r"""[^\s"'`\\]*""")
_CONTEXT = 60
COLUMN, MANIFEST = "column of a table", "Kubernetes Secret"
_RULES_AT = {
    keyword: [name for name, rule in RULES.items() if keyword in rule.keywords]
    for keyword in (
        *KEYWORDS,
        manifests.KEYWORD,
        *(keyword for rule in RULES.values() for keyword in rule.keywords),
    )
}
_KEYWORDS = Words(filter(str.isascii, _RULES_AT), any_case=True)
_OTHER_KEYWORDS = [keyword for keyword in _RULES_AT if not keyword.isascii()]
_compiled = cache(partial(re.compile, flags=re.ASCII))  # on first use: a small job needs few of the patterns


class Found(NamedTuple):
    """Where a secret stands in a text, and the name of the rule that found it."""

    start: int
    end: int
    rule: str


def find(texts: Sequence[str]) -> dict[str, list[Found]]:
    """The secrets that their shape or surroundings give away, by text. They may overlap."""
    secrets: dict[str, list[Found]] = {}
    for text, keyword, at in chain(_KEYWORDS.places(texts), _other_places(texts)):
        earlier = secrets.get(text)
        # A private key has line breaks, so it goes on after a value that begins with it.
        if earlier and _is_within(earlier[-1], text, at) and keyword != "-----begin":
            continue
        for rule, pattern in _patterns_at(keyword):
            if (match := pattern.match(text, at)) and (found := _marked(match, rule)):
                secrets.setdefault(text, []).append(found)
        if keyword in KEYWORDS and (rest := _REST_OF_NAME.match(text, at)):
            for found in [named] if (named := _named(rest)) else _in_column(text, at):
                secrets.setdefault(text, []).append(found)
        if keyword == manifests.KEYWORD:
            for start, end in manifests.secret_data(text, at):
                secrets.setdefault(text, []).append(Found(start, end, MANIFEST))
    return secrets


def _is_within(found: Found, text: str, at: int) -> bool:
    """Beside a script without spaces, a value may run on into a sentence that holds another secret.

    Only its end is searched for one, or the time would grow with the square of its length.
    """
    if not found.start <= at < found.end:
        return False
    return at < found.end - LONGEST or text[max(0, found.start - 2, at - LONGEST) : at].isascii()


def _other_places(texts: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """`Words` would stop at nearly every character of a text in these scripts."""
    for text in texts:
        for keyword in () if text.isascii() else _OTHER_KEYWORDS:
            at = text.find(keyword[0])  # one character is found several times as fast as a word
            while at >= 0 and (at := text.find(keyword, at)) >= 0:
                yield text, keyword, at
                at += 1


@cache
def _patterns_at(keyword: str) -> list[tuple[str, re.Pattern[str]]]:
    return [(rule, _compiled(RULES[rule].pattern)) for rule in _RULES_AT[keyword]]


def _in_column(text: str, at: int) -> list[Found]:
    return [Found(start, end, COLUMN) for start, end in column(text, at)]


def _ends_in(before: str, pattern: str) -> bool:
    return not pattern or bool(_compiled(pattern + r"\Z").search(before))


def _marked(match: re.Match[str], rule: str) -> Found | None:
    if not _ends_in(match.string[max(0, match.start() - 2 * _CONTEXT) : match.start()], RULES[rule].before):
        return None
    found = _value(match, rule)
    if found.end - found.start > LONGEST:  # no placeholder is so long, and what is masked is not read again
        return found
    value = match.string[found.start : found.end]
    if match.groupdict().get("random") is not None and not looks_random(value):
        return None
    if "name" not in match.re.groupindex:
        return _to_end_of_word(match.string, found) if is_literal(value) else None
    kind = holds(match["name"])
    return found if kind and is_secret(value, kind) else None


def _named(rest: re.Match[str]) -> Found | None:
    """The value that follows a name, if it is a secret. `rest` is the name from its keyword on."""
    text, at = rest.string, rest.start()
    before = text[max(0, at - _CONTEXT) : at]
    front = _START_OF_NAME.match(before[::-1])[0][::-1]  # type: ignore[index]
    name = (front + rest[0]).removeprefix("-")
    before = before[: len(before) + len(rest[0]) - len(name)]
    qualifier = None if front else _QUALIFIER.search(before[-14:])
    is_test_result = name == "PASS" and text.startswith(":", rest.end())
    if (
        name.lower() == "pass"
        and (is_test_result or _IN_A_PHRASE.search(before))
        and "user" not in before.lower()
    ):
        return None
    if not (kind := holds(f"{qualifier[1]} {name}" if qualifier else name)):
        return None
    for rule, (pattern, needs) in NAMED_RULES.items():
        match = _compiled(pattern).match(text, rest.end())
        if not match or not _ends_in(before, needs):
            continue
        if _is_secret(match, found := _value(match, rule), kind, name):
            return _to_end_of_word(text, found)
    return None


def _value(match: re.Match[str], rule: str) -> Found:
    groups = match.re.groupindex
    if "secret" in groups and match.start("secret") >= 0:
        return Found(*match.span("secret"), rule)
    bare = match["bare"]
    bare = bare[:-1] if bare.endswith("):") else bare  # the end of a function's signature
    closing = "." + ")" * ("(" not in bare) + "}" * ("{" not in bare) + "]" * ("[" not in bare)
    return Found(match.start("bare"), match.start("bare") + len(bare.rstrip(closing) or bare), rule)


def _is_secret(match: re.Match[str], found: Found, kind: Holds, name: str) -> bool:
    value, groups = match.string[found.start : found.end], match.groupdict()
    if not groups.get("bare"):
        return is_secret(value, kind)
    return is_bare_secret(
        value, kind, name, groups.get("sign", "="), match.string[found.end : found.end + 20]
    )


def _to_end_of_word(text: str, found: Found) -> Found:
    if not LONGEST - 8 <= found.end - found.start <= LONGEST:  # less any closing marks that were trimmed
        return found
    return found._replace(end=_REST_OF_WORD.match(text, found.end).end())  # type: ignore[union-attr]

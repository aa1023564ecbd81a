"""One reason to suspect a step."""

from typing import Literal, NamedTuple

SignKind = Literal[
    "contradiction",
    "unsupported",
    "miscalculation",
    "broken-limit",
    "ignored-error",
    "unrecovered-error",
    "loop",
    "dropped-instruction",
    "guess",
    "unfinished",
]


class Sign(NamedTuple):
    """`weight` is the odds that this sign marks the cause, against all unmarked steps together."""

    step: int
    kind: SignKind
    weight: float
    reason: str
    evidence: tuple[int, ...]
    fix: str


def quote(text: str, limit: int = 70) -> str:
    """A short excerpt on one line, in quotation marks."""
    line = " ".join(text[: limit * 4].split())
    return f'"{line}"' if len(line) <= limit else f'"{line[: limit - 1].rstrip()}…"'

"""What the kinds of fault have in common."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from agentlocate.model import Step

T = TypeVar("T")

# Trying a site takes time in proportion to the run, so only so many are tried.
_ATTEMPTS = 100
_SENTENCE = re.compile(r"((?<=[.!?])\s+|\n+)")
_CLAUSE = re.compile(r"(?=[,;] | and | with )(?<![,;])")


class Fault(NamedTuple):
    """A run's steps with a fault in `step`, carried through the later ones."""

    step: int
    steps: list[Step]
    reason: str


def in_random_order(sites: Sequence[T], rng: Random) -> list[T]:
    """The sites to try."""
    return rng.sample(sites, min(len(sites), _ATTEMPTS))


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """Removes unwanted clauses from prose. A sentence goes whole if its first clause does."""
    kept = []
    parts = _SENTENCE.split(text)
    for sentence, gap in zip(parts[::2], [*parts[1::2], ""], strict=True):
        body = sentence.rstrip(".!?")
        first, *others = _CLAUSE.split(body)
        if not unwanted(first):
            kept += [
                first,
                *(clause for clause in others if not unwanted(clause)),
                sentence[len(body) :],
                gap,
            ]
    shorter = "".join(kept)
    return text if shorter == text else shorter.strip()

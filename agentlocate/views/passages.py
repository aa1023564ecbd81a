"""Cuts steps into passages that can be kept or dropped, and folds those that were seen before."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

LONGEST = 240
# Shorter runs of repeated text cost less than the mark that would replace them, and often carry meaning.
SHORTEST_REPEAT = 80
TASK = -1

_BREAK = re.compile(r"(?<=[a-z)][.!?]) (?=[A-Z])|(?<=[}\]],) ?(?=[\w\"{\[])")
_JSON_LAYOUT = re.compile(r'(?<=[{\[,])\n[ \t]+(?=["{\[])|\n[ \t]*(?=[}\]],?$)', re.MULTILINE)
_LIBRARY_FRAMES = re.compile(r'(?:^ +File "[^"\n]*-packages/.*\n(?: {4}.*\n)*)+', re.MULTILINE)
_OPAQUE = re.compile(r"(?<![\w+=%&-])([\w+=%&-]{40})[\w+=%&-]{40,}")
_JSON_KEY = re.compile(r'"([\w -]{1,40})": ?')


@dataclass(slots=True)
class Passage:
    """A sentence, line or record. `text` starts with the space or line break that set it off."""

    text: str
    repeat: bool = False
    weight: float = 0.0
    kept: bool = False


class Splitter:
    """Remembers what the earlier steps said."""

    def __init__(self, task: str) -> None:
        self._steps: dict[str, int] = {}
        self._seen = {piece.strip(): TASK for piece in _pieces(task)}

    def split(self, index: int, text: str, *, fold: bool = True) -> list[Passage]:
        """The passages of a step; with `fold`, a long repeat becomes a pointer to where it first stood."""
        first = self._steps.setdefault(text, index)
        if fold and first != index and len(text) > 30:
            return [Passage(f"\n[same as step {first}]", repeat=True)]
        pieces = list(_pieces(text))
        origins = [self._seen.setdefault(piece.strip(), index) if fold else index for piece in pieces]
        passages = []
        for repeated, group in groupby(zip(pieces, origins, strict=True), lambda pair: pair[1] != index):
            run = list(group)
            if repeated and sum(len(piece) for piece, _ in run) >= SHORTEST_REPEAT:
                origin = max(run, key=lambda pair: len(pair[0]))[1]
                place = "the task" if origin == TASK else f"step {origin}"
                passages.append(Passage(f"{run[0][0][0]}[as in {place}]", repeat=True))
            else:
                passages += [Passage(piece) for piece, _ in run]
        return passages


def _pieces(text: str) -> Iterator[str]:
    """Layout outside code, quotes around keys, libraries' stack frames and opaque tokens are left out."""
    text = _LIBRARY_FRAMES.sub("[...]\n", _JSON_LAYOUT.sub("", _OPAQUE.sub(r"\1[...]", text)))
    in_code = False
    for line in text.splitlines():
        if line.lstrip().startswith("```"):
            in_code = not in_code
        line = line.rstrip() if in_code else _JSON_KEY.sub(r"\1:", " ".join(line.split()))
        if not line:
            continue
        separator = "\n"
        for part in _BREAK.split(line) if len(line) > LONGEST / 2 else [line]:
            start = 0
            while start < len(part):
                end = start + LONGEST
                if end < len(part):
                    end = max(part.rfind(" ", start + LONGEST // 2, end), 0) or end
                yield separator + part[start:end]
                separator, start = " ", end + (part[end : end + 1] == " ")

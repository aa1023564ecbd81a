"""Where each word and figure of a run first and last appears.

The built-in judge reads every character of every trace, so this is done with whole-text string and set
operations. Python looks at single values only where an agent brings in a new one.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from string import ascii_letters, digits
from typing import NamedTuple

from agentlocate.evidence.run import TASK, Run
from agentlocate.evidence.values import Key
from agentlocate.model import Trace

_READ = 20_000  # characters of an agent's step that are examined; all of it is a source for later steps
_CHUNK = 1 << 16  # characters split at a time, so that a huge step needs little memory
_GAP = re.compile(r"""[ \n"{}\x80-\U0010ffff]""")  # between tokens, and in no escape
_JOINERS = "-_./,:@"  # within a figure such as 1,250.00 or A-17
_ESCAPE = re.compile(rb"\\(?:[nrt]|u[0-9a-fA-F]{4})")
NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,18})?")
# These look back only after their first character, which lets the search skip ahead to it.
_DECIMAL_COMMA = re.compile(r"[0-9.](?<![0-9.]{2})[0-9.]{0,19},\d\d\b")
_LONG_DECIMAL = re.compile(r"[0-9](?<!\d\d)\d{0,14}\.\d{3,18}")
_ENDING_MARKS = [re.compile(mark) for mark in (rb"\. ", b", ", b": ")]  # quicker than `bytes.replace`
_INTO_PARTS = str.maketrans("/,:", "   ")
_ADDRESS = re.compile(r"(?:https?|file)://")


def _keeping(kept: str) -> bytes:
    """A translation to lower case that turns all other characters into spaces."""
    return bytes(ord(chr(code).lower() if chr(code) in kept else " ") for code in range(256))


_TOKENS, _LETTERS = _keeping(ascii_letters + digits + _JOINERS), _keeping(ascii_letters)
_NO_DIGITS = (ascii_letters + _JOINERS).encode()


class Novelty(NamedTuple):
    """The start of a step's text, and the tokens in it that no earlier step has."""

    text: str
    flat: bytes  # the text's tokens, in lower case and in their places
    words: set[bytes]
    figures: list[bytes]  # tokens with a digit


class IndexedRun(Run):
    """A run with its tokens indexed."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.last: dict[bytes, int] = {}  # by token
        self.first: dict[Key, int] = {}  # by the key of a number or identifier, as `values` gives it
        self._words: set[bytes] = set()
        self._add(TASK, " ".join([trace.task or "", *{step.agent for step in self.steps}]))
        novelties = (self._add(index, step.text) for index, step in enumerate(self.steps))
        self.new = {index: new for index, new in enumerate(novelties) if self.steps[index].kind == "agent"}

    @cached_property
    def observations(self) -> set[int]:
        """Agents' steps that paste in a page or file, as agents with a browser of their own do."""
        found = set()
        for index in self.turns:
            step = self.steps[index]
            address = not step.tool_calls and _ADDRESS.search(step.content, 0, 500)
            if address and (len(step.content) > 1000 or address.start() < 20) and "```" not in step.content:
                found.add(index)
        return found

    @cached_property
    def briefings(self) -> set[int]:
        """Agents' steps that quote the whole task, and so pass it on more than they work on it."""
        opening = (self.trace.task or "").strip()[:200]
        return {index for index in self.turns if len(opening) >= 40 and opening in self.steps[index].content}

    @cached_property
    def own_words(self) -> list[int]:
        """The turns in which an agent speaks for itself."""
        return [turn for turn in self.turns if turn not in self.observations and turn not in self.briefings]

    def _add(self, step: int, text: str) -> Novelty:
        chunks = map(_flat, _chunks(text))
        flat = next(chunks, b"  ")
        tokens = set(flat.split())
        for chunk in chunks:
            tokens.update(chunk.split())
        fresh = tokens.difference(self.last)
        self.last.update(dict.fromkeys(tokens, step))
        words = set(b" ".join(fresh).translate(_LETTERS).split()) - self._words
        self._words |= words
        figures = [token for token in fresh if not token.isalpha() and token.translate(None, _NO_DIGITS)]
        if figures:
            self.first.update(dict.fromkeys(_keys(b" ".join(figures).decode()).difference(self.first), step))
        return Novelty(text[:_READ], flat[:_READ], words, figures)


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        gap = _GAP.search(text, start + _CHUNK)
        yield text[start : (start := gap.end() if gap else len(text))]


def _flat(text: str) -> bytes:
    plain = text.encode("ascii", "replace")  # one byte a character, so places stay as they are
    flat = b" %b " % _ESCAPE.sub(lambda escape: b" " * len(escape[0]), plain).translate(_TOKENS)
    for mark in _ENDING_MARKS:
        flat = mark.sub(b"  ", flat)
    return flat


def _keys(figures: str) -> set[Key]:
    """Every way to read the figures, since any of them is a source for a later step."""
    readings = [figures]
    if "," in figures:
        european = " ".join(_DECIMAL_COMMA.findall(figures)).replace(".", "").replace(",", ".")
        readings += [figures.replace(",", ""), european]
    keys: set[Key] = set(map(float, NUMBER.findall(" ".join(readings))))
    keys.update(
        round(float(exact), places) for exact in _LONG_DECIMAL.findall(figures) for places in (1, 2, 9)
    )
    parts = f"{figures} {figures.translate(_INTO_PARTS)}"
    keys.update(parts.encode().translate(None, b"-_./").decode().split())
    return keys

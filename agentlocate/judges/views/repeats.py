"""Replaces text that the run has shown before with a pointer to it, and drops mere layout."""

import re
from itertools import accumulate, pairwise, repeat
from operator import is_not

# A shorter repeat costs little more than its pointer would, and often carries meaning.
_SHORTEST_REPEAT = 80
# Splitting a longer text would take many times its size in memory.
_LONGEST_FOLDED = 2**19
_SPLIT = b"\xff"  # never part of UTF-8
# A pattern replaces two bytes several times as fast as `bytes.replace` does.
_FULL_STOP = re.compile(rb"\. ")
_BLANK_LINE = re.compile(rb"\n\n")
_RUN = re.compile(rb"\x01+")
_POINTER = re.compile(rb"\[as in ")
_JSON_LAYOUT = re.compile(rb'\n[ \t]+(?=["{}\[\]])')
_LONG_QUERY = re.compile(rb'\?\w+=[^\s")]{60,}')
_LIBRARY_FRAMES = re.compile(rb'  File "[^"\n]{0,200}-packages/.*\n(?: {4}.*\n)*')


class Repeats:
    """Remembers the sentences and lines of the texts that it has been given, and where each first stood."""

    def __init__(self) -> None:
        self._first: dict[bytes, list[str]] = {}

    def fold(self, text: bytes, place: str) -> bytes:
        """The text of `place`, such as "step 3", with each long repeat as `[as in step 1]`."""
        if not _SHORTEST_REPEAT <= len(text) <= _LONGEST_FOLDED:
            return text
        pieces = _FULL_STOP.sub(b". " + _SPLIT, text).replace(b"\n", b"\n" + _SPLIT).split(_SPLIT)
        here = [place]  # an object of its own, since what a text repeats of itself is kept
        firsts = list(map(self._first.setdefault, pieces, repeat(here)))
        is_repeat = bytes(map(is_not, firsts, repeat(here)))
        starts = list(accumulate(map(len, pieces), initial=0))
        kept, done = [], 0
        for first, last in map(re.Match.span, _RUN.finditer(is_repeat)):
            if starts[last] - starts[first] >= _SHORTEST_REPEAT:
                (origin,) = self._first[max(pieces[first:last], key=len)]
                ending = "\n" if text.endswith(b"\n", 0, starts[last]) else " "
                kept += [text[done : starts[first]], f"[as in {origin}]{ending}".encode()]
                done = starts[last]
        return b"".join([*kept, text[done:]])


def longest_fresh(folded: bytes) -> int:
    """Where the longest stretch without a repeat begins: the news, in a message that retells the history."""
    if len(folded) > _LONGEST_FOLDED:
        return 0
    starts = [0, *(pointer.start() for pointer in _POINTER.finditer(folded)), len(folded)]
    return max(pairwise(starts), key=lambda span: span[1] - span[0])[0]


def tidy(text: bytes) -> bytes:
    """Without the indentation of JSON, the long queries of links, or the stack frames of libraries."""
    if len(text) > _LONGEST_FOLDED:  # no more than quotes are shown of its middle
        end, whole = _LONGEST_FOLDED // 2, memoryview(text)
        return b"".join([tidy(text[:end]), whole[end:-end], tidy(text[-end:])])
    text = _BLANK_LINE.sub(b"\n", _JSON_LAYOUT.sub(b" ", text))
    text = _LONG_QUERY.sub(b"?[...]", text)
    return _LIBRARY_FRAMES.sub(b"  [...]\n", text) if b"-packages/" in text else text

"""Finds any of many words in one pass over a text."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

_WINDOW = 2**18  # characters searched at once, which bounds the memory that a huge step takes
_ONE_BYTE_EACH = "ascii", "replace"  # so that a place in the bytes is the same place in the text


class Words:
    """Some words to look for. Outside ASCII a place is only a candidate, which the caller must compare."""

    def __init__(self, words: Iterable[str], *, any_case: bool = False) -> None:
        self._words = list(words)
        self._any_case = any_case
        self._longest = max(map(len, self._words), default=0)
        self._automaton = BytesAhoCorasick(
            [word.encode(*_ONE_BYTE_EACH) for word in self._words],
            # Keywords are few and may overlap. Secrets may be thousands, too many for the faster automaton.
            MatchKind.Standard if any_case else MatchKind.LeftmostLongest,
            Implementation.DFA if any_case else Implementation.ContiguousNFA,
        )

    def places(self, texts: Iterable[str]) -> Iterator[tuple[str, str, int]]:
        """Each occurrence, in order: the text, the word, and where it starts."""
        for batch in _batches(texts):
            starts = list(accumulate([len(text) + 1 for text in batch], initial=0))
            for offset, window in self._windows(batch):
                searched = window.lower() if self._any_case else window
                for word, start, _ in self._automaton.find_matches_as_indexes(searched, self._any_case):
                    if start < _WINDOW:
                        index = bisect(starts, offset + start) - 1
                        yield batch[index], self._words[word], offset + start - starts[index]

    def _windows(self, batch: list[str]) -> Iterator[tuple[int, bytes]]:
        if len(batch) != 1:  # joined as text, all would be as wide as the widest, and slow to encode
            yield 0, b"\0".join([text.encode(*_ONE_BYTE_EACH) for text in batch])
            return
        for offset in range(0, len(batch[0]), _WINDOW):
            yield offset, batch[0][offset : offset + _WINDOW + self._longest].encode(*_ONE_BYTE_EACH)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Short texts are searched together, which is quicker. A long one goes alone, and is not copied."""
    batch: list[str] = []
    size = 0
    for text in texts:
        size += len(text) + 1
        if size > _WINDOW:
            yield batch
            batch, size = [], len(text) + 1
        batch.append(text)
    yield batch

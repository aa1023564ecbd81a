"""Reads what has been added to a log of JSON values."""

import gzip
import hashlib
import os
import re
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from agentlocate.errors import InputError
from agentlocate.readers.decoding import MAX_CHARS, TOO_LARGE, Record, json_values

_CHECKED = 1024  # bytes at each end of what was read, to notice that the file has been written anew
# After copy and truncate, a writer that keeps its offset leaves a hole of zeros.
_PADDING = b"\0\xef\xbb\xbf\r\n"
_OBJECT = re.compile(rb'\{"')
_MAX_GUESSES = 2000


class TailEntry(NamedTuple):
    """A line, or an indented value. `key` stands for all of the file up to here, so a copy has the same."""

    number: int
    line: int
    text: bytes
    key: bytes

    def records(self) -> list[Record]:
        """A writer that was killed leaves half a line, and its successor goes on in that line."""
        records = list(json_values(self.text, self.line))
        if isinstance(records[-1].value, InputError) and (start := _last_value(self.text)):
            cut = Record(self.line, InputError("is not JSON: it is cut short."))
            return [cut, *json_values(self.text[start:], self.line)]
        return records


class Tail:
    """Holds its file open, and so still reads it after it has been renamed or deleted."""

    def __init__(self, path: Path) -> None:
        self._raw = path.open("rb")
        self._file: Any = self._raw
        self.is_packed = self._raw.read(2) == b"\x1f\x8b"
        self.rewind()

    def close(self) -> None:
        self._raw.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._raw.fileno())

    def rewind(self) -> None:
        self._offset = self._lines = self._entries = 0
        self._head = self._end = self._key = b""

    def was_rewritten(self) -> bool:
        """Whether the file no longer holds what was read. It may have grown past that size again."""
        ends = (0, self._head), (self._offset - len(self._end), self._end)
        return not self.is_packed and not all(self._holds(*end) for end in ends)

    def entries(self, is_final: bool = False) -> Iterator[TailEntry]:
        """The new ones that are complete. May raise any of `READ_ERRORS`.

        With `is_final`, a half-written one too. That is read again next time, since its writer may go on.
        """
        size = inf if self.is_packed else self.stat().st_size
        self._raw.seek(0, os.SEEK_END)  # empties the buffer
        self._raw.seek(0)
        self._file = gzip.GzipFile(fileobj=self._raw) if self.is_packed else self._raw
        self._file.seek(self._offset)
        # A file may be emptied and filled again while a slow consumer works through it.
        while self._offset < size:
            read, is_whole = self._next()
            text = read.lstrip(_PADDING).strip()
            key = hashlib.sha256(self._key + text).digest()[:16]
            entry = TailEntry(self._entries + 1, self._lines + 1, text, key)
            if self.was_rewritten():
                return
            if not is_whole:
                if is_final and text:
                    yield entry
                return
            self._head += read[: _CHECKED - len(self._head)]
            self._end = read[-_CHECKED:]
            self._offset += len(read)
            self._lines += read.count(b"\n")
            if text:
                self._entries, self._key = entry.number, key
                yield entry

    def _next(self) -> tuple[bytes, bool]:
        """One line, or an indented value from its `{` to its `}`, and whether all of it has been written."""
        lines, size = [self._file.readline(MAX_CHARS)], 0
        is_indented = lines[0].lstrip(_PADDING).rstrip() == b"{"
        while is_indented and lines[-1].endswith(b"\n") and lines[-1].rstrip() != b"}" and size < MAX_CHARS:
            lines.append(self._file.readline(MAX_CHARS))
            size += len(lines[-1])
        if max(size, len(lines[0])) >= MAX_CHARS:
            raise InputError(TOO_LARGE)
        read = b"".join(lines)
        return read, lines[-1].endswith(b"\n") or _is_json(read.lstrip(_PADDING))

    def _holds(self, offset: int, expected: bytes) -> bool:
        """Reads past the buffer, which may be older than the file."""
        descriptor = self._raw.fileno()
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, offset, os.SEEK_SET)
        found = os.read(descriptor, len(expected))
        os.lseek(descriptor, position, os.SEEK_SET)
        return found == expected


def _is_json(text: bytes) -> bool:
    try:
        return isinstance(orjson.loads(text), dict | list)
    except orjson.JSONDecodeError:
        return False


def _last_value(text: bytes) -> int | None:
    """Where the object starts that ends a broken line. It most likely opens as the line does."""
    opening = text[: text.find(b":") + 1][:100]
    starts = [found.start() for found in _OBJECT.finditer(text, 1)]
    starts.sort(key=lambda start: not text.startswith(opening, start))
    return next((start for start in starts[:_MAX_GUESSES] if _is_json(text[start:])), None)

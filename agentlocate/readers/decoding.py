"""A file to records: JSON, JSON Lines, JSON values back to back or CSV, gzipped or not, or a binary file."""

import csv
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from agentlocate.errors import InputError
from agentlocate.readers import binary
from agentlocate.readers.values import Json, dig, natural, objects

MAX_CHARS = 512 * 2**20  # of one line, and of a file that can only be read whole
TOO_LARGE = f"over {MAX_CHARS >> 20} MB must be held at once. Split it, or write one run a line."
PLAIN_TEXT = "$text"  # the one key of the record for a file that is neither JSON nor a table
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError, csv.Error)

# Half of a surrogate pair is what JavaScript writes when it cuts a string inside an emoji.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_LONG_ID = re.compile(rb'"trace_id": ?\d{20}')
_MARGIN = 1000
_UNDECODED = re.compile("[\udc80-\udcff]")
_VALUE_START = re.compile(r"\S")
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"]|$))')
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class Record(NamedTuple):
    """A JSON value or table row, or the InputError that stands in its place. Line 0 is the whole file."""

    line: int
    value: Any
    size: int = 0


def read_records(path: Path | None, is_header: Callable[[Json], bool]) -> Iterator[Record]:
    """The records of a file, or of standard input. `is_header` tells a table's header from its title."""
    try:
        if path and path.is_dir():  # a run that has a file for each event
            for file in sorted(path.glob("*.json"), key=lambda file: natural(file.name)):
                yield from (Record(0, event) for event in read_objects(file))
            return
        lines = _lines(path)
        is_pipe = path is None or not path.is_file()
        head = _head(lines, is_pipe)
        if not head:
            return
        complete = [_is_object(line) for line in head if not _is_blank(line)]
        if path and head[0].startswith((binary.ZIP, binary.PARQUET)) and path.is_file():
            yield from (
                _archive(path) if head[0].startswith(binary.ZIP) else _numbered(binary.parquet_rows(path))
            )
        elif refusal := binary.refusal(b"".join(line[:1000] for line in head)):
            raise refusal
        elif (complete[0] and (is_pipe or len(complete) > 1)) or complete[1:] == [True, True]:
            yield from _json_lines(chain(head, lines))
        elif is_pipe and head[0].rstrip() == b"{" and b"".join(head[1:2]).startswith((b" ", b"\t")):
            yield from _indented_values(chain(head, lines))
        elif _JSON_START.match("".join(_decoded(line[:_MARGIN]) for line in head)):
            yield from json_values(_whole(chain(head, lines)), 0)
        else:
            yield from _table(_decoded(_whole(chain(head, lines))), is_header)
    except READ_ERRORS as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def read_objects(path: Path) -> list[Json]:
    """The objects in a file that belongs to another."""
    found = []
    try:
        for line, value, _ in read_records(path, lambda _: False):
            if isinstance(value, InputError):
                raise InputError(f"line {line}: {value}")
            found.append(value)
    except InputError as error:
        raise InputError(f"its companion {path}: {error}") from error
    return objects(found)


@contextmanager
def open_text(path: Path | None, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
    """A file or standard input as text: UTF-8 or UTF-16, with or without a BOM, gzipped or not.

    Reading may raise any of `READ_ERRORS`.
    """
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        # A buffer on top of another would wait until it is full.
        stream: Any = io.BufferedReader(getattr(file, "raw", file), 2**16)
        stack.callback(stream.detach)  # standard input stays open
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = gzip.GzipFile(fileobj=stream)
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors)
        stack.callback(text.detach)
        yield text


def _lines(path: Path | None) -> Iterator[bytes]:
    """In UTF-8, which is what orjson reads. As text, a line with one emoji takes four times the memory."""
    with open_text(path, "surrogateescape") as text:
        encoding = "utf-8"
        if text.encoding.startswith("utf-8"):
            text.buffer.read(len("".encode(text.encoding)))  # the BOM
            encoding = "latin-1"  # leaves each byte as it is
            text.reconfigure(encoding=encoding)
        while line := text.readline(MAX_CHARS):
            if len(line) == MAX_CHARS:
                raise InputError(TOO_LARGE)
            yield line.encode(encoding, "surrogateescape")


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _archive(path: Path) -> Iterator[Record]:
    """An Inspect log, as a log of its own for each sample."""
    header: Any = None
    any_sample = False
    for name, content in binary.inspect_members(path, MAX_CHARS):
        too_large = [Record(0, InputError(TOO_LARGE))] * (len(content) == MAX_CHARS)
        for _, value, size in too_large or json_values(content, 0):
            if isinstance(value, InputError):
                yield Record(0, InputError(f"{name}: {value}"))
            elif name.startswith("samples/"):
                any_sample = True
                yield Record(0, {"eval": dig(header, "eval") or {}, "samples": [value]}, size)
            else:
                header = value
    if header and not any_sample:
        yield Record(0, header)


def _numbered(rows: Iterable[Any]) -> Iterator[Record]:
    return (Record(number, row, len(orjson.dumps(row))) for number, row in enumerate(rows, 1))


def _head(lines: Iterator[bytes], is_pipe: bool) -> list[bytes]:
    """Up to three lines with text, and the blank ones among them. A pipe's first run waits for no other."""
    head, filled = [], 0
    for line in lines:
        head.append(line)
        filled += not _is_blank(line)
        if filled == 3 or (is_pipe and filled == 1 and _is_object(line)):
            break
    return head if filled else []


def _is_blank(line: bytes) -> bool:
    return _decoded(line[:_MARGIN]).isspace() and _decoded(line).isspace()


def _is_object(line: bytes) -> bool:
    """Whether a line looks like a whole JSON value. Two such lines never follow each other inside one."""
    # Stripping the whole of a huge line would copy it.
    ends = _decoded(line[:_MARGIN]).lstrip()[:1] + _decoded(line[-_MARGIN:]).rstrip()[-1:]
    return ends in ("{}", "[]") and not line.startswith(b" ")


def _whole(lines: Iterable[bytes]) -> bytes:
    held, size = [], 0
    for line in lines:
        held.append(line)
        if (size := size + len(line)) > MAX_CHARS:
            raise InputError(TOO_LARGE)
    return b"".join(held)


def _json_lines(lines: Iterable[bytes]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            yield from json_values(line, number)


def _indented_values(lines: Iterator[bytes]) -> Iterator[Record]:
    """Values as the console exporter prints them, each as soon as the line with its last brace has come."""

    def one_value(line: bytes) -> Iterator[bytes]:
        yield line
        while line.rstrip() != b"}" and not _is_object(line) and (line := next(lines, b"")):
            yield line

    number = 1
    for opening in lines:
        text = opening if opening.isspace() else _whole(one_value(opening))
        yield from json_values(text, number)
        number += text.count(b"\n")


def json_values(text: bytes, line: int) -> Iterator[Record]:
    """The JSON values in a text that starts at this line."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        yield from _loose_json_values(_decoded(text).rstrip(), line or 1)
    else:
        # orjson rounds an integer of over 64 bits, which is how any-agent writes a trace's id.
        if type(value) is dict and "spans" in value and _LONG_ID.search(text):
            yield from _loose_json_values(_decoded(text), line or 1)
        else:
            yield Record(line, value, len(text))


def _loose_json_values(text: str, line: int) -> Iterator[Record]:
    """Values back to back, with the NaN that Python writes. After a broken one, on to the next."""
    if problem := _undecoded(text, line):
        yield problem
        return
    text = _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    position = counted = 0
    while start := _VALUE_START.search(text, position):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, position = _DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            cause = "it is cut short" if cut else f"{error.msg.removesuffix(' at')} at column {error.colno}"
            yield Record(line + text.count("\n", counted, error.pos), InputError(f"is not JSON: {cause}."))
            position = text.find("\n{", error.pos) if text.startswith("{") else -1
            if position < 0:
                return
        except (RecursionError, ValueError):
            yield Record(line, InputError("has JSON that is nested too deeply or a number that is too long."))
            return
        else:
            yield Record(line, value, position - counted)


def _undecoded(text: str, line: int) -> Record | None:
    if found := _UNDECODED.search(text):
        error = InputError("is not UTF-8 text. Save the file as UTF-8.")
        return Record(line + text.count("\n", 0, found.start()), error)
    return None


def _table(text: str, is_header: Callable[[Json], bool]) -> Iterator[Record]:
    """Rows under the first line that is a header by one of the usual separators."""
    if problem := _undecoded(text, 1):
        yield problem
        return
    csv.field_size_limit(MAX_CHARS)
    file = io.StringIO(text)
    for number, line in enumerate(islice(file, 20), 1):
        for separator in ",;\t|":
            header = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            if is_header(dict.fromkeys(header, "")):
                yield from _rows(file, separator, header, number)
                return
    yield Record(0, {PLAIN_TEXT: text})


def _rows(lines: Iterable[str], separator: str, header: list[str], offset: int) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                problem = f'has more cells than the header. Put quotes around text that holds "{separator}".'
                yield Record(line, InputError(problem))
            elif any(cells) and cells != header:
                yield Record(line, dict(zip(header, cells, strict=False)), sum(map(len, cells)))
            line = offset + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'line {line}: has a quote that is not closed, or not doubled (""): {error}.'
        ) from error

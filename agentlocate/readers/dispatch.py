"""Records to traces: recognises each record's format and keeps one bad run from spoiling the others."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from pydantic import ValidationError

from agentlocate.errors import InputError, describe
from agentlocate.model import Trace
from agentlocate.readers import registry
from agentlocate.readers.decoding import MAX_CHARS, PLAIN_TEXT, TOO_LARGE, Record
from agentlocate.readers.messages.snapshots import folded
from agentlocate.readers.problems import UNEXPECTED, NotTraces, unreadable
from agentlocate.readers.registry import Format
from agentlocate.readers.results import are_results
from agentlocate.readers.source import Source
from agentlocate.readers.values import Json, field_name, objects

Named = tuple[str, Format]
Results = Iterator[Trace | InputError]

_MAX_STRAYS = 1000
_TABULAR = ("table", "otel", "langsmith", "langfuse")
_SESSIONS = ("claude_code", "codex", "gemini_cli", "pi")


class Dispatcher:
    """Reads the records of one source.

    From the first part of a run that `takes` accepts, the parts go to `divert`, with their format's name.
    """

    def __init__(
        self,
        source: Source,
        forced: Named | None,
        takes: Callable[[str, Json], bool] = lambda *_: False,
        divert: Callable[[str, Json], object] = lambda *_: None,
    ) -> None:
        self.source = source
        self.forced = forced
        self.diverted: str | None = None
        self._takes, self._divert = takes, divert

    def is_header(self, row: Json) -> bool:
        """Whether these are the columns of a table that some format reads."""
        return self._has_columns(row) or any(registry.named(name)[1].matches(row) for name in _TABULAR)

    def read(self, records: Iterable[Record], depth: int = 0) -> Results:
        """Runs as they come while each is one record. The first part of a run takes the rest with it."""
        records = folded(records)
        strays: list[Record] = []  # bookkeeping may stand before the first record that shows the format
        last: Named | None = None
        any_run = False
        for record in records:
            line, value, _ = record
            results: Iterable[Trace | InputError]
            if isinstance(value, InputError):
                yield _placed(value, line, depth)
                continue
            if isinstance(value, list) and value and depth < 2:
                results = self.read((Record(n, item) for n, item in enumerate(value, 1)), depth + 1)
            elif isinstance(value, dict) and (found := self.forced or self.recognise([value])):
                if found[1].is_whole(value):
                    results, last = self._run(found, [value]), found
                elif self.diverted or (depth < 2 and self._takes(found[0], value)):
                    self.diverted = self.diverted or found[0]
                    for part in objects([*(stray.value for stray in strays), value]):
                        self._divert(self.diverted, part)
                    strays.clear()
                    continue
                elif last is None or (last == found and found[0] != "chat"):
                    yield from self._read_parts(found, chain(strays, [record], records), depth)
                    return
                else:
                    results = [
                        InputError("is a part of a run, in a file of whole runs. Give it a file of its own.")
                    ]
            elif self.diverted:
                for part in objects([value]):
                    self._divert(self.diverted, part)
                continue
            elif any_run:
                results = [self._unknown(value)]
            else:
                strays.append(record)
                if len(strays) < _MAX_STRAYS:
                    continue
                break
            any_run = True
            yield from (_placed(self._unknown(stray), n, depth) for n, stray, _ in strays)
            strays.clear()
            for result in results:
                yield result if isinstance(result, Trace) else _placed(result, line, depth)
        if strays:
            yield self._unknown(strays[0].value)

    def _read_parts(self, known: Named, records: Iterator[Record], depth: int) -> Results:
        broken: list[InputError] = []
        streams = getattr(known[1], "STREAMS", False)

        def parts() -> Iterator[Json]:
            size = 0
            for line, value, length in records:
                size += length
                if size > MAX_CHARS and not streams:
                    raise InputError(TOO_LARGE)
                if isinstance(value, InputError):
                    broken.append(_placed(value, line, depth))
                yield from objects(value if isinstance(value, list) else [value])

        if streams:
            yield from self._run(known, parts())
        else:
            held = list(parts())
            for group in _by_program(held) if known[0] in _SESSIONS and not self.forced else [held]:
                # A later part may be the first to tell one dialect from another.
                yield from self._run(self.forced or self.recognise(group[:1000]) or known, group)
        yield from broken

    def recognise(self, records: list[Json]) -> Named | None:
        """The first format that any of the records matches."""
        for known in registry.formats():
            try:  # not `suppress`, which costs more than most formats take to match
                if any(map(known[1].matches, records)) or (
                    known[0] == "table" and self._has_columns(records[0])
                ):
                    return known
            except UNEXPECTED:
                continue
        return None

    def _has_columns(self, row: Json) -> bool:
        named = self.source.columns.values()
        return any(field_name(name) in map(field_name, row) for name in named)

    def _run(self, known: Named, records: Any) -> Results:
        return guarded(known[0], lambda: known[1].read(records, self.source))

    def _unknown(self, value: Any) -> InputError:
        is_other = False
        headings: list[str] = []
        if isinstance(value, dict) and isinstance(value.get(PLAIN_TEXT), str):
            opening = value[PLAIN_TEXT].lstrip().partition("\n")[0]
            headings = re.split("[,;\t|]", opening[:1000])
            seen = f"text that starts {opening[:80]!r}"
            is_other = self.source.name.lower().endswith((".txt", ".log")) or opening.lower().startswith(
                "trace,"
            )
        elif isinstance(value, dict):
            headings = [] if any(isinstance(cell, list) for cell in value.values()) else list(value)
            seen = f"an object with the keys {[key[:30] for key in value][:12]}"
            is_other = "trace" in value and not value.keys().isdisjoint(("step", "judge", "ranking"))
        else:
            seen = "an empty list" if value == [] else f"a bare {type(value).__name__}"
        if are_results(headings):
            return NotTraces("holds results, not runs. Give it with --results, beside the runs.")
        return (NotTraces if is_other else InputError)(
            f"is in no known format: found {seen}. For a table of steps, name its columns: "
            f"--column agent=NAME --column content=NAME. The formats are: {registry.names()}."
        )


def _by_program(lines: list[Json]) -> list[list[Json]]:
    """`cat *.jsonl` joins the sessions of several programs, and each reader skips lines it does not know."""
    programs = [registry.named(name)[1] for name in _SESSIONS]
    groups: list[list[Json]] = [[]]
    current = None
    for line in lines:
        program = next((each for each in programs if each.matches(line)), current)
        if current and program is not current:
            groups.append([])
        current = program
        groups[-1].append(line)
    return groups


def guarded(name: str, read: Callable[[], Iterable[Trace | InputError]]) -> Results:
    """What the named format reads, with an error in the place of whatever it raises."""
    try:
        yield from read()
    except InputError as error:
        yield error
    except ValidationError as error:
        yield InputError(f"{describe(error)}. See docs/reference.md for the {name} format.")
    except UNEXPECTED as error:
        yield unreadable(f"cannot be read as {name}", error)


def _placed(error: InputError, number: int, depth: int) -> InputError:
    if not number:
        return error
    placed = type(error)(f"{'item' if depth else 'line'} {number}: {error}")
    placed.__cause__ = error.__cause__
    return placed

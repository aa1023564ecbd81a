"""Records to traces: recognises each record's format and keeps one bad run from spoiling the others."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from agentlocate.errors import InputError, describe
from agentlocate.model import Trace
from agentlocate.readers import registry
from agentlocate.readers.decoding import MAX_CHARS, PLAIN_TEXT, TOO_LARGE, Record
from agentlocate.readers.problems import UNEXPECTED, unreadable
from agentlocate.readers.registry import Format
from agentlocate.readers.source import Source
from agentlocate.readers.values import Json, field_name, objects

Named = tuple[str, Format]
Results = Iterator[Trace | InputError]


class NotTraces(InputError):
    """A file that was never meant to hold runs: notes, labels, verdicts or results."""


class Dispatcher:
    """Reads the records of one source."""

    def __init__(self, source: Source, forced: Named | None) -> None:
        self.source = source
        self.forced = forced

    def is_header(self, row: Json) -> bool:
        """Whether these are the columns of a table that some format reads."""
        found = self._recognise([row])
        return found is not None and found[0] in ("table", "otel", "langsmith", "langfuse", "chat")

    def read(self, records: Iterable[Record], depth: int = 0) -> Results:
        """Runs as they come where each is one record; otherwise once all records are in."""
        held: list[Record] = []
        in_parts = False
        size = runs = 0
        for record in records:
            value = record.value
            if isinstance(value, InputError):
                yield InputError(f"{_place(record.line, depth)}{value}")
                continue
            if in_parts:
                results = None
            elif isinstance(value, list) and value and depth < 2:
                results = self.read((Record(number, item) for number, item in enumerate(value, 1)), depth + 1)
            elif isinstance(value, dict) and (found := self.forced or self._recognise([value])):
                in_parts = not found[1].is_whole(value)
                results = None if in_parts else self._run(found, [value])
            else:
                results = iter([self._unknown(value)]) if runs else None
            if results is None:
                held.append(record)
                if (size := size + record.size) > MAX_CHARS:
                    raise InputError(TOO_LARGE)
                continue
            runs += 1
            for stray in held:  # what stood before the first run was not the start of a run in parts
                yield InputError(f"{_place(stray.line, depth)}{self._unknown(stray.value)}")
            held.clear()
            for result in results:
                yield (
                    InputError(f"{_place(record.line, depth)}{result}")
                    if isinstance(result, InputError)
                    else result
                )
        parts = objects([record.value for record in held])
        # A later part may be the first to tell one dialect from another.
        if in_parts and (found := self.forced or self._recognise(parts[:1000]) or self._recognise(parts)):
            yield from self._run(found, parts)
        elif held:
            yield self._unknown(held[0].value)

    def _recognise(self, records: list[Json]) -> Named | None:
        for known in registry.formats():
            with suppress(*UNEXPECTED):
                if any(map(known[1].matches, records)) or (
                    known[0] == "table" and self._has_columns(records[0])
                ):
                    return known
        return None

    def _has_columns(self, row: Json) -> bool:
        named = self.source.columns.values()
        return any(field_name(name) in map(field_name, row) for name in named)

    def _run(self, known: Named, records: list[Json]) -> Results:
        name, format = known
        try:
            yield from format.read(records, self.source)
        except InputError as error:
            yield error
        except ValidationError as error:
            yield InputError(f"{describe(error)}. See docs/traces.md for the {name} format.")
        except UNEXPECTED as error:
            yield unreadable(f"cannot be read as {name}", error)

    def _unknown(self, value: Any) -> InputError:
        is_other = False
        if isinstance(value, dict) and isinstance(value.get(PLAIN_TEXT), str):
            opening = value[PLAIN_TEXT].lstrip().partition("\n")[0]
            seen = f"text that starts {opening[:80]!r}"
            is_other = self.source.name.lower().endswith((".txt", ".log")) or opening.lower().startswith(
                "trace,"
            )
        elif isinstance(value, dict):
            seen = f"an object with the keys {[key[:30] for key in value][:12]}"
            is_other = "trace" in value and not value.keys().isdisjoint(("step", "judge", "ranking"))
        else:
            seen = "an empty list" if value == [] else f"a bare {type(value).__name__}"
        return (NotTraces if is_other else InputError)(
            f"is in no known format: found {seen}. Supported: {registry.names()}. "
            "For a table of steps, name its columns: --column agent=NAME --column content=NAME."
        )


def _place(number: int, depth: int) -> str:
    return f"item {number}: " if depth else f"line {number}: " if number else ""

"""Records to traces: recognises each record's format and keeps one bad run from spoiling the others."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from agentlocate.errors import InputError, describe
from agentlocate.model import Trace
from agentlocate.readers import registry
from agentlocate.readers.decoding import MAX_CHARS, TOO_LARGE, PlainText, Record
from agentlocate.readers.registry import Format
from agentlocate.readers.source import Source
from agentlocate.readers.values import Json, objects

Named = tuple[str, Format]
Results = Iterator[Trace | InputError]


class Dispatcher:
    """Reads the records of one source."""

    def __init__(self, source: Source, format: str | None) -> None:
        self.source = source
        self.forced = registry.named(format) if format else None

    def is_header(self, row: Json) -> bool:
        """Whether these are the columns of a table that some format reads."""
        return self._recognise(row) is not None

    def read(self, records: Iterable[Record], unit: str = "line") -> Results:
        """Runs as they come where each is one record; otherwise once all records are in."""
        held: list[Record] = []
        together: Named | None = None
        size = runs = 0
        for record in records:
            line, value, _ = record
            place = f"{unit} {line}: " if line > 1 or unit != "line" else ""
            if isinstance(value, InputError):
                yield InputError(f"{unit} {line}: {value}")
            elif isinstance(value, list) and value and not together and unit != "item's item":
                items = (Record(number, item) for number, item in enumerate(value, 1))
                yield from _placed(self.read(items, "item" if unit == "line" else "item's item"), place)
                runs += 1
            elif not together and (found := self._choose(value)) and found[1].RUN_PER_RECORD:
                yield from _placed(self._run(found, [value]), place)
                runs += 1
            elif runs and not together and not found:
                yield InputError(f"{place}{_unknown(value)}")
            else:
                together = together or found
                held.append(record)
                size += record.size
                if size > MAX_CHARS:
                    raise InputError(TOO_LARGE)
        if together:
            yield from self._run(together, objects([record.value for record in held]))
        elif held:
            where = f"{unit} {held[0].line}: " if runs else ""
            yield InputError(f"{where}{_unknown(held[0].value)}")

    def _choose(self, value: Any) -> Named | None:
        return (self.forced or self._recognise(value)) if isinstance(value, dict) else None

    def _recognise(self, record: Json) -> Named | None:
        return next((known for known in registry.formats() if known[1].matches(record)), None)

    def _run(self, known: Named, records: list[Json]) -> Results:
        name, format = known
        try:
            yield from format.read(records, self.source)
        except InputError as error:
            yield error
        except ValidationError as error:
            yield InputError(f"{describe(error)}. See docs/traces.md for the {name} format.")
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
            # Formats index into what the exporter always writes; this is where anything else ends up.
            cause = f"{error} is missing" if isinstance(error, KeyError) else f"{error!s:.100}"
            yield InputError(
                f"is not laid out as the {name} format is ({cause}). See docs/traces.md, or use --format."
            )


def _placed(results: Results, place: str) -> Results:
    for result in results:
        yield InputError(f"{place}{result}") if isinstance(result, InputError) else result


def _unknown(value: Any) -> str:
    if isinstance(value, PlainText):
        seen = f"text that starts {value.lstrip().partition(chr(10))[0][:60]!r}"
    elif isinstance(value, dict):
        seen = f"an object with the keys {[key[:30] for key in value][:12]}"
    else:
        seen = "an empty list" if value == [] else f"a value of type {type(value).__name__}"
    return (
        f"is in no known format: found {seen}. Supported: {registry.names()}. "
        "For a table of steps, name its columns: --column agent=NAME --column content=NAME."
    )

"""The two ways in: paths, and objects that are already in memory."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import orjson
from pydantic_core import PydanticSerializationError, to_json

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.readers.decoding import Record, read_records
from agentlocate.readers.discovery import discover
from agentlocate.readers.dispatch import Dispatcher, Results
from agentlocate.readers.source import Source

logger = logging.getLogger("agentlocate")


def load_traces(
    *paths: str | Path,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    on_error: Callable[[InputError], object] | None = None,
) -> Iterator[Trace]:
    """The traces in files, folders and standard input (`-`), read lazily, each with an id of its own.

    A file, line or run that cannot be read raises InputError, or goes to `on_error` while the rest is read.
    """
    results = chain.from_iterable(
        [source] if isinstance(source, InputError) else _named(_read_file(source, format), source)
        for source in discover(paths, columns or {})
    )
    return _unique(results, on_error)


def to_traces(obj: object, format: str | None = None) -> list[Trace]:
    """The traces in a list of messages, a framework's result, or whatever JSON a file could hold."""
    if isinstance(obj, Trace):
        return [obj]
    try:
        value = orjson.loads(
            to_json(obj, by_alias=False, bytes_mode="base64", inf_nan_mode="null", fallback=str)
        )
    except (PydanticSerializationError, ValueError) as error:
        raise InputError(f"the {type(obj).__name__} cannot be turned into JSON: {error}") from error
    source = Source(f"the {type(obj).__name__}", "trace")
    return list(_unique(_named(Dispatcher(source, format).read([Record(1, value)]), source), None))


def _read_file(source: Source, format: str | None) -> Results:
    dispatcher = Dispatcher(source, format)
    try:
        yield from dispatcher.read(read_records(source.path, dispatcher.is_header))
    except InputError as error:
        yield error


def _named(results: Results, source: Source) -> Results:
    """Broken runs are counted too, so that repairing one does not renumber those after it."""
    head = list(islice(results, 2))
    if not head:
        yield InputError(f"{source.name}: holds no runs.")
    for number, result in enumerate(chain(head, results), 1):
        if isinstance(result, InputError):
            yield InputError(f"{source.name}: {result}")
            continue
        if not result.id:
            result.id = f"{source.stem}#{number}" if len(head) > 1 else source.stem
        yield result


def _unique(
    results: Iterable[Trace | InputError], on_error: Callable[[InputError], object] | None
) -> Iterator[Trace]:
    uses: dict[str, int] = {}
    for result in results:
        if isinstance(result, InputError):
            if on_error is None:
                raise result
            on_error(result)
            continue
        given = result.id
        while result.id in uses:
            uses[given] += 1
            result.id = f"{given}~{uses[given]}"
        if uses.get(given) == 2:
            logger.warning(
                "Several traces have the id %r. Labels and recorded verdicts for it go to the first; "
                "the second is now %r.",
                given,
                result.id,
            )
        uses[result.id] = 1
        yield result

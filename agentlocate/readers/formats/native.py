"""Our own format."""

from collections.abc import Iterator

from agentlocate.model import Trace
from agentlocate.readers.source import Source
from agentlocate.readers.values import Json

RUN_PER_RECORD = True


def matches(record: Json) -> bool:
    return "steps" in record


def read(records: list[Json], source: Source) -> Iterator[Trace]:
    for record in records:
        yield Trace.model_validate({"id": "", **record})


def dump_trace(trace: Trace) -> bytes:
    """One line of native JSON, with its line break."""
    return trace.model_dump_json(exclude_defaults=True).encode() + b"\n"

"""A trace's spans may lie anywhere in a collector's file, which can be larger than memory."""

import marshal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from tempfile import SpooledTemporaryFile
from typing import Any

from agentlocate.readers.spans.autogen_runtime import is_runtime_span
from agentlocate.readers.spans.otlp import Logged
from agentlocate.readers.spans.span import Span

_IN_MEMORY = 32 * 2**20
_BATCH = 2**19


@dataclass(slots=True)
class _Trace:
    places: list[tuple[int, int]] = field(default_factory=list)
    start: float = inf
    spans: int = 0
    is_part: bool = False


def batches(items: Iterable[Span | Logged]) -> Iterator[list[Span]]:
    """Whole traces by start time, a few at once, each span with the events that were logged for it."""
    traces: dict[str, _Trace] = {}
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        offset = 0
        for item in items:
            trace = traces.get(item.trace) or traces.setdefault(item.trace, _Trace())
            if isinstance(item, Span):
                trace.start, trace.spans = min(trace.start, item.start), trace.spans + 1
                trace.is_part |= is_runtime_span(item)
            size = file.write(marshal.dumps([getattr(item, name) for name in item.__slots__]))
            trace.places.append((offset, size))
            offset += size
        batch: list[Span] = []
        size = 0
        for trace in sorted(traces.values(), key=lambda trace: trace.start):
            # A lone span, or one of AutoGen's traces, may continue the run before it.
            if size > _BATCH and trace.spans > 1 and not trace.is_part:
                yield batch
                batch, size = [], 0
            stored = []
            for offset, length in trace.places:
                file.seek(offset)
                stored.append(marshal.loads(file.read(length)))
                size += length
            batch += _spans(stored)
        if batch:
            yield batch


def _spans(stored: list[list[Any]]) -> list[Span]:
    spans = [Span(*fields) for fields in stored if len(fields) == len(Span.__slots__)]
    by_id = {span.id: span for span in spans}
    for logged in (Logged(*fields) for fields in stored if len(fields) == len(Logged.__slots__)):
        if logged.span in by_id:
            by_id[logged.span].events.append((logged.name, logged.fields))
    return spans

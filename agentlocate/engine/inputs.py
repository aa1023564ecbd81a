"""Turns whatever the library is given as runs into traces."""

import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from agentlocate.model import Trace
from agentlocate.readers import Traces, load_traces, to_traces

# Input is read once while it fits in this many bytes of memory. What lies beyond is read twice.
KEPT = 150 * 10**6
_BYTES_A_STEP = 1000  # beside its text


class Input(NamedTuple):
    """The traces to judge, and a separate pass over all the runs. A stream has no such pass."""

    traces: Iterable[Trace]
    everything: Iterable[Trace] | None


# Traces, paths, or anything that `to_traces` reads, such as a list of messages.
Runs = Input | Trace | Iterable[Trace] | str | Path | Iterable[str | Path] | Mapping[str, Any] | Sequence[Any]


def is_stream(runs: Runs) -> bool:
    """Whether the next run may be long in coming, so that no result should wait for it."""
    if isinstance(runs, Traces):
        return runs.again() is None
    return runs.everything is None if isinstance(runs, Input) else isinstance(runs, Iterator)


def of_reader(traces: Iterator[Trace], reader: Traces) -> Input:
    """`traces` are those of `reader`. The pass over everything comes first, and keeps some for the other."""
    again = reader.again()
    if again is None or not reader.is_whole:
        return Input(traces, again)
    kept: deque[Trace | Exception] = deque()

    def everything(again: Iterator[Trace]) -> Iterator[Trace]:
        room, count = KEPT, 0
        while room > 0:
            try:
                kept.append(trace := next(traces))
            except StopIteration:
                return
            except Exception as error:  # raised in its turn, so that the traces before it are judged
                kept.append(error)
                break
            room, count = room - _size(trace), count + 1
            yield trace
        yield from islice(again, count, None)

    def to_judge() -> Iterator[Trace]:
        while kept:
            if isinstance(item := kept.popleft(), Exception):
                raise item
            yield item
        yield from traces

    return Input(to_judge(), everything(again))


def length_of(trace: Trace) -> int:
    """In characters."""
    return sum(map(len, _texts_of(trace)))


def _texts_of(trace: Trace) -> list[str]:
    """The parts of a trace that can be of any length."""
    return [trace.task or "", trace.expected or "", trace.feedback or "", *[s.text for s in trace.steps]]


def _size(trace: Trace) -> int:
    return sum(map(sys.getsizeof, _texts_of(trace))) + _BYTES_A_STEP * len(trace.steps)


def as_input(runs: Runs) -> Input:
    """May read, and so wait for, the first item of an iterator."""
    if isinstance(runs, Input):
        return runs
    if isinstance(runs, Traces):
        return of_reader(runs, runs)
    if isinstance(runs, Trace | str | PathLike):
        runs = [runs]
    if isinstance(runs, Iterator):
        first = list(islice(runs, 1))
        rest: Iterator[Any] = chain(first, runs)
        if not (first and isinstance(first[0], str | PathLike)):
            each = ([run] if isinstance(run, Trace) else to_traces(run) for run in rest)
            return Input(chain.from_iterable(each), None)
        runs = sorted(rest)  # as from `Path.glob`, whose order is the file system's
    if isinstance(runs, Collection) and not (isinstance(runs, Mapping) or hasattr(runs, "iloc")):
        items: list[Any] = list(runs)
        if all(isinstance(run, Trace) for run in items):
            return Input(items, items)
        if all(isinstance(run, str | PathLike) for run in items):
            return as_input(load_traces(*items))
    traces = to_traces(runs)
    return Input(traces, traces)

"""Keeps spans, on disk, until their run is complete."""

import marshal
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.readers import registry
from agentlocate.readers.dispatch import Results, guarded
from agentlocate.readers.formats import otel
from agentlocate.readers.live import completeness
from agentlocate.readers.live.completeness import RunProgress, State
from agentlocate.readers.live.seen import Seen, fingerprint, scratch_database
from agentlocate.readers.problems import UNEXPECTED, Report
from agentlocate.readers.source import Source
from agentlocate.readers.spans import vocabulary
from agentlocate.readers.spans.otlp import Logged
from agentlocate.readers.spans.span import Span, team_of
from agentlocate.readers.spans.spool import Spool, packed, unpacked, with_events
from agentlocate.readers.spans.steps import NoRuns
from agentlocate.readers.values import Json
from agentlocate.wording import storable

# Seconds without a new span after which a run is given, if it looks complete, or if it lacks a part.
# OpenTelemetry's SDKs export spans and log records apart, each up to 5 seconds late.
SETTLE_S = 2.0
LACKING_S = 15.0
_KEEP_S = 86_400  # the spans of a run that was given without its root, which may still come
_AT_ONCE = 200

_SCHEMA = """
CREATE TABLE runs (id TEXT PRIMARY KEY, format TEXT, file TEXT, may_end INTEGER, latest REAL, due REAL);
CREATE INDEX runs_by_due ON runs (due, latest);
CREATE TABLE spans (run TEXT, data BLOB);
CREATE INDEX spans_by_run ON spans (run);
CREATE TABLE links (key TEXT PRIMARY KEY, run TEXT) WITHOUT ROWID;
"""


class _PendingRun(NamedTuple):
    id: str
    format: str
    file: str
    may_end: bool  # a span has come that could be its last
    latest: float


def takes(format: str, record: Json) -> bool:
    """Whether a record, which is a part of a run, has spans that name their trace."""
    is_flat = format in completeness.FLAT_FORMATS
    return format == "otel" or (is_flat and bool(completeness.flat_trace(completeness.flat_spans(record)[0])))


class PendingSpans:
    """Its clock runs only while the reader waits for input, so a backlog is read whole, like a file."""

    def __init__(self, timeout: float, warn: Report) -> None:
        self._waits = {
            State.COMPLETE: min(SETTLE_S, timeout),
            State.LACKING: min(LACKING_S, timeout),
            State.RUNNING: timeout,
        }
        self._warn = warn
        self._now = 0.0
        self._db = scratch_database(_SCHEMA)
        self._given = Seen()  # the ids of runs, their spans, and the traces that they made
        self._has_released = self._has_given = False
        self.no_runs: InputError | None = None  # why the spans so far have given nothing

    def close(self) -> None:
        self._db.close()
        self._given.close()

    def add(self, file: str, format: str, record: Json) -> list[InputError]:
        """Stores the spans in a record, and returns what is wrong with it."""
        broken: list[InputError] = []
        spans = completeness.flat_spans(record)
        if format == "otel" or (format == "langfuse" and otel.matches(spans[0])):
            found = otel.items([record] if format == "otel" else spans, broken)
            for trace, group in groupby(found, lambda item: item.trace):
                items = list(group)
                own = [item for item in items if isinstance(item, Span)]
                if team := next(filter(None, map(team_of, own)), None):
                    self._join(trace, team)
                may_end = bool(team) or any(map(vocabulary.is_whole_run, own))
                self._store(trace, "otel", file, may_end, map(packed, items))
        else:
            for span in spans:
                trace, may_end = completeness.flat_trace(span), completeness.is_flat_root(span)
                self._store(trace, format, file, may_end, [marshal.dumps(span, 2)])
        return broken

    def after(self, seconds: float) -> Iterator[tuple[str, Trace | InputError]]:
        """The runs that are due once the reader has waited this much longer, each with its file."""
        self._now += seconds
        while due := self._select("due <= ? ORDER BY due, latest, rowid LIMIT ?", self._now, _AT_ONCE):
            ready = {run.id: run for run in map(self._if_ready, (run.id for run in due)) if run}
            yield from self._release(list(ready.values()))
        for run in self._select("due IS NULL AND latest < ?", self._now - _KEEP_S):
            self._forget(run.id)

    def rest(self) -> Iterator[tuple[str, Trace | InputError]]:
        """All runs, at the end of the input."""
        yield from self._release(self._select("due IS NOT NULL ORDER BY rowid"), is_last=True)

    def _store(self, trace: str, format: str, file: str, may_end: bool, spans: Iterable[bytes]) -> None:
        id = self._linked(trace) or trace
        if self._has_released and id in self._given:  # a collector may send a batch again
            spans = [data for data in spans if fingerprint(data) not in self._given]
            if not spans:
                return
        self._db.executemany("INSERT INTO spans VALUES (?, ?)", ((id, data) for data in spans))
        self._db.execute(
            "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT (id) DO UPDATE SET may_end = max(may_end, ?4), latest = ?5, due = ?6",
            (id, format, storable(file), may_end, self._now, self._now + self._waits[State.COMPLETE]),
        )

    def _if_ready(self, id: str) -> _PendingRun | None:
        """The run, or the one that it continues, if it has been quiet for long enough."""
        for run in self._select("id = ?", id):
            progress = self._progress(run)
            earlier = self._linked(f"call {progress.answers}") if progress.answers else None
            if earlier and earlier != id and self._select("id = ?", earlier):
                self._join(id, earlier)
                self._db.execute("UPDATE runs SET latest = ? WHERE id = ?", (run.latest, earlier))
                return self._if_ready(earlier)
            for call in progress.asks:
                self._link(f"call {call}", id)
            due = run.latest + self._waits[progress.state]
            if due <= self._now:
                return run
            self._db.execute("UPDATE runs SET due = ? WHERE id = ?", (due, id))
        return None

    def _progress(self, run: _PendingRun) -> RunProgress:
        if not run.may_end:
            return RunProgress(State.RUNNING)
        with suppress(*UNEXPECTED):  # making its steps will report it
            items = self._items(run)
            if run.format == "otel":
                return completeness.of_spans(with_events(items))
            return completeness.of_flat_spans(items)
        return RunProgress(State.COMPLETE)

    def _release(
        self, runs: list[_PendingRun], is_last: bool = False
    ) -> Iterator[tuple[str, Trace | InputError]]:
        is_first, self._has_released = not self._has_released, self._has_released or bool(runs)
        for (format, file), group in groupby(runs, lambda run: (run.format, run.file)):
            members = list(group)
            wanted = [run for run in members if is_first or not self._is_late(run)]
            for result in self._read(format, file, wanted) if wanted else ():
                if not isinstance(result, Trace):
                    yield file, result
                elif not self._given.add(run_key(result)) or is_first:
                    self._has_given, self.no_runs = True, None
                    yield file, result
            for run in () if is_last else members:
                self._retire(run)

    def _read(self, format: str, file: str, runs: list[_PendingRun]) -> Results:
        """By the reader of finished files, so that both give the same steps."""
        items = (item for run in runs for item in self._items(run))
        with closing(Spool()) as spool:
            source = Source(file, "", spool=spool)
            if format == "otel":
                spool.add(file, items).is_sound = True
                spool.join()
                read: Callable[[], Iterable[Trace | InputError]] = partial(otel.runs, source)
            else:
                read = partial(registry.named(format)[1].read, list(items), source)
            for result in guarded(format, read):
                if not isinstance(result, NoRuns):
                    yield result
                elif not self._has_given:  # a collector also gets the traces of other programs
                    self.no_runs = result

    def _is_late(self, run: _PendingRun) -> bool:
        """Whether these are stragglers of a run that was given, and not a run themselves."""
        if run.id not in self._given or self._progress(run).state is not State.RUNNING:
            return False
        items = self._items(run)
        if any(isinstance(item, Logged | dict) or vocabulary.kind_of(item) for item in items):
            self._warn(
                f'{run.file}: a part of trace "{run.id[:200]}" came after the run was given, and is left '
                "out. For the whole run, read the finished files by name."
            )
        return True

    def _retire(self, run: _PendingRun) -> None:
        items = self._items(run)
        has_root = run.may_end and (
            run.format != "otel"
            or any(isinstance(item, Span) and completeness.is_root(item) for item in items)
        )
        if not has_root and run.id not in self._given:
            self._db.execute("UPDATE runs SET due = NULL WHERE id = ?", [run.id])
            return
        self._given.add(run.id)
        for data in self._spans(run.id):
            self._given.add(fingerprint(data))
        self._forget(run.id)

    def _join(self, id: str, other: str) -> None:
        """Makes a trace a part of another run, now and for its later spans."""
        self._link(id, other)
        self._db.execute("UPDATE spans SET run = ? WHERE run = ?", (other, id))
        self._db.execute("DELETE FROM runs WHERE id = ?", [id])

    def _link(self, key: str, id: str) -> None:
        self._db.execute("REPLACE INTO links VALUES (?, ?)", (key, id))

    def _linked(self, key: str) -> str | None:
        return next((id for (id,) in self._db.execute("SELECT run FROM links WHERE key = ?", [key])), None)

    def _forget(self, id: str) -> None:
        self._db.execute("DELETE FROM spans WHERE run = ?", [id])
        self._db.execute("DELETE FROM runs WHERE id = ?", [id])

    def _select(self, condition: str, *values: object) -> list[_PendingRun]:
        query = f"SELECT id, format, file, may_end, latest FROM runs WHERE {condition}"
        return [_PendingRun(*row) for row in self._db.execute(query, values)]

    def _spans(self, id: str) -> list[bytes]:
        return [
            data for (data,) in self._db.execute("SELECT data FROM spans WHERE run = ? ORDER BY rowid", [id])
        ]

    def _items(self, run: _PendingRun) -> list[Any]:
        return [
            unpacked(data) if run.format == "otel" else marshal.loads(data) for data in self._spans(run.id)
        ]


def run_key(trace: Trace) -> bytes:
    """The same for a run that is read twice. A file's only run gets `#1` once the file has a second."""
    return fingerprint(trace.id.removesuffix("#1"), trace.digest, trace.outcome, trace.incomplete)

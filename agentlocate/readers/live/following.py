"""Files and folders that are still being written."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.readers.decoding import READ_ERRORS, Record, read_records
from agentlocate.readers.discovery import discover
from agentlocate.readers.dispatch import Dispatcher, Named, Results, guarded
from agentlocate.readers.formats import otel
from agentlocate.readers.live import pending
from agentlocate.readers.live.files import followed_files, stem_before_rotation
from agentlocate.readers.live.layout import first_run, is_log
from agentlocate.readers.live.pending import PendingSpans, run_key, takes
from agentlocate.readers.live.seen import Seen, fingerprint
from agentlocate.readers.live.tail import Tail
from agentlocate.readers.problems import NotTraces, Report, without_runs
from agentlocate.readers.source import Source
from agentlocate.readers.spans.spool import Spool
from agentlocate.readers.values import natural

POLL_S = 0.2
# A log that is no longer held open is read again from its start. Windows cannot rename an open file.
_MAX_OPEN = 0 if os.name == "nt" else 128

Found = Iterator[tuple[Source, Trace | InputError]]
_FileId = tuple[int, int]  # the device and the inode, which a rename keeps


@dataclass
class _Log:
    """A file with a run, or some spans, in each line."""

    tail: Tail
    dispatcher: Dispatcher
    version: bytes = b""
    is_abandoned: bool = False  # so a half-written last line has been reported


@dataclass
class _Unsettled:
    """A file that is read whole, once it has stopped changing."""

    version: bytes
    changed: float
    read: float  # when it was last read, or first seen
    wait: float  # how long it must be left alone before it is read
    format: str | None = None
    rows_since: dict[bytes, float] = field(default_factory=dict)  # when each run of a table became as it is

    def quiet_runs(self, runs: list[Trace], timeout: float) -> list[Trace]:
        """The runs of a table that have had no new row for this long, though others have."""
        by_key = {run_key(run): run for run in runs}
        self.rows_since = {key: self.rows_since.get(key, self.read) for key in by_key}
        return [run for key, run in by_key.items() if self.read - self.rows_since[key] >= timeout]


class Follower:
    """Gives each run once, however often rotation moves or copies it."""

    def __init__(
        self,
        paths: Sequence[Path],
        columns: Mapping[str, str],
        forced: Named | None,
        timeout: float,
        warn: Report,
    ) -> None:
        self._paths, self._columns, self._forced = paths, columns, forced
        self._timeout, self._warn = timeout, warn
        self._settle = min(pending.SETTLE_S, timeout)
        self._pending = PendingSpans(timeout, warn)
        self._seen = Seen()  # versions of files, lines, runs and messages
        self._logs: dict[_FileId, _Log] = {}  # the one that grew last is the last
        self._unsettled: dict[_FileId, _Unsettled] = {}
        self._broken: list[InputError] = []

    def close(self) -> None:
        for log in self._logs.values():
            log.tail.close()
        self._pending.close()
        self._seen.close()

    def follow(self, stopped: threading.Event) -> Found:
        """What is there, and then what is added, until `stopped` is set."""
        for path in self._paths:
            if not os.path.exists(path):  # noqa: PTH110 - never raises
                self._warn(f"{path}: does not exist yet. Waiting for it.")
        waited = 0.0
        while not stopped.is_set():
            began = time.thread_time()
            with closing(Spool()) as spool:
                changed = self._changed(spool)
                # Looking through a large folder takes at most a tenth of the time.
                pause = max(POLL_S, 10 * (time.thread_time() - began))
                yield from self._poll(changed)
                for file, result in self._pending.after(waited):
                    yield Source(file, "spans", spool=spool), result
            if (problem := self._pending.no_runs) and not self._seen.add("no runs"):
                self._warn(f"So far the input {problem}")
            stopped.wait(waited := pause)

    def _poll(self, changed: list[tuple[Source, os.stat_result]]) -> Found:
        for id in list(self._logs):
            yield from self._read_log(id)
        for source, stat in changed:
            if _id(stat) in self._logs:  # under a second name
                continue
            if log := self._as_log(source):
                yield from self._open_log(log)
            else:
                yield from self._read_whole(source, stat)

    def _changed(self, spool: Spool) -> list[tuple[Source, os.stat_result]]:
        """The files that need a look, other than the open logs, oldest first."""
        others: list[str] = []
        files = dict(followed_files(self._paths, others))
        self._pass_over(others)
        stats = {}
        for path in files:
            with suppress(OSError):  # it has been moved on
                stat = path.stat()
                if stat.st_size and _id(stat) not in self._logs and _version(stat) not in self._seen:
                    stats[path] = stat
        present = set(map(_id, stats.values()))
        self._unsettled = {id: file for id, file in self._unsettled.items() if id in present}
        due = {path: stat for path, stat in stats.items() if self._needs_a_look(stat)}
        changed = []
        for source in discover(files, self._columns, None, [], spool) if due else ():
            if isinstance(source, Source) and (path := Path(source.name)) in due:
                changed.append((replace(source, found=files[path]), due.pop(path)))
        for stat in due.values():  # each is read as a part of another file
            self._seen.add(_version(stat))
        return sorted(changed, key=lambda file: (file[1].st_mtime_ns, natural(file[0].name)))

    def _pass_over(self, names: list[str]) -> None:
        """Names each file once, unless it is gone at once, as one that is written and then renamed is."""
        new = []
        for name in names:
            with suppress(OSError):
                key = fingerprint("passed over", name)
                if key not in self._seen and time.time() - Path(name).stat().st_mtime >= self._settle:
                    self._seen.add(key)
                    new.append(name)
        if new:
            self._warn(without_runs(new))

    def _needs_a_look(self, stat: os.stat_result) -> bool:
        file, now = self._unsettled.get(_id(stat)), time.time()
        if not file:
            return True
        if file.version != _version(stat):
            file.version, file.changed, file.wait = _version(stat), now, self._settle
            if not file.format:  # it may now turn out to be a log
                return True
        return now - file.changed >= file.wait or now - file.read >= self._timeout

    def _open_log(self, log: _Log) -> Found:
        id = _id(log.tail.stat())
        if earlier := self._logs.pop(id, None):
            earlier.tail.close()
        self._logs[id] = log
        yield from self._read_log(id)
        while len(self._logs) > _MAX_OPEN:
            self._logs.pop(next(iter(self._logs))).tail.close()

    def _read_whole(self, source: Source, stat: os.stat_result) -> Found:
        now = time.time()
        new = _Unsettled(_version(stat), min(stat.st_mtime, now), now, self._settle)
        file = self._unsettled.setdefault(_id(stat), new)
        quiet = now - file.changed
        if quiet < self._settle and now - file.read < self._timeout:
            return
        with closing(Spool()) as spool:
            dispatcher = self._dispatcher(replace(source, spool=spool))
            file.format, is_finished = first_run(dispatcher)
            results = list(self._whole(dispatcher))
        if _id(stat) != _id_now(source):  # rotation has moved it on, and the next look finds it there
            return
        stem = stem_before_rotation(source)
        for number, result in enumerate(results, 1):
            if isinstance(result, Trace) and not result.id:
                result.id = f"{stem}#{number}" if len(results) > 1 else stem
        runs = [result for result in results if isinstance(result, Trace)]
        is_table = file.format == "table"  # the rows of several runs may take turns
        has_outcome = bool(runs and runs[-1].outcome) and not is_table
        is_half_written = any("cut short" in str(error) for error in results if isinstance(error, InputError))
        has_ended = (is_finished or has_outcome or not runs) and not is_half_written
        if quiet >= self._timeout or (has_ended and quiet >= self._settle):
            self._seen.add(file.version)
            del self._unsettled[_id(stat)]
        else:
            file.read, file.wait = now, self._timeout if quiet >= self._settle else self._settle
            results = [*(file.quiet_runs(runs, self._timeout) if is_table else runs[:-1])]
        for result in results:
            key = run_key(result) if isinstance(result, Trace) else fingerprint(source.name, str(result))
            if source.found and isinstance(result, NotTraces):
                self._pass_over([source.name])
            elif not self._seen.add(key):
                yield source, result

    def _whole(self, dispatcher: Dispatcher) -> Results:
        source = dispatcher.source
        yield from guarded("", lambda: dispatcher.read(read_records(source.path, dispatcher.is_header)))
        yield from self._take_broken()
        if source.spool.pieces:
            source.spool.join()
            yield from guarded("otel", partial(otel.runs, source))

    def _as_log(self, source: Source) -> _Log | None:
        """The file, opened, if each of its values is a run or has spans."""
        assert source.path
        dispatcher = self._dispatcher(source)
        try:
            tail = Tail(source.path)
        except OSError:  # reading it whole will say what is wrong
            return None
        with suppress(InputError, *READ_ERRORS):
            if is_log(tail, dispatcher):
                tail.rewind()
                return _Log(tail, dispatcher)
        tail.close()
        return None

    def _read_log(self, id: _FileId) -> Found:
        log = self._logs[id]
        source, stat = log.dispatcher.source, log.tail.stat()
        is_abandoned = time.time() - stat.st_mtime > self._timeout
        if (log.version, log.is_abandoned) == (_version(stat), is_abandoned):
            if is_abandoned and not stat.st_nlink:  # frees the space of a deleted file
                self._logs.pop(id).tail.close()
            return
        self._logs[id] = self._logs.pop(id)
        try:
            for entry in log.tail.entries(is_final=is_abandoned) if not log.tail.was_rewritten() else ():
                if not self._seen.add(entry.key):
                    yield from self._read_entry(log.dispatcher, entry.records(), entry.number)
        except EOFError:  # it is still being packed
            pass
        except (InputError, *READ_ERRORS) as error:
            yield source, InputError(f"cannot be read: {error}")
        if log.tail.was_rewritten():  # it is opened again, as a new file
            self._logs.pop(id).tail.close()
            return
        log.version, log.is_abandoned = _version(stat), is_abandoned
        self._seen.add(log.version)

    def _read_entry(self, dispatcher: Dispatcher, records: list[Record], number: int) -> Found:
        source = dispatcher.source
        for count, result in enumerate([*dispatcher.read(records), *self._take_broken()], 1):
            if isinstance(result, Trace) and not result.id:
                result.id = f"{source.stem}#{number}" + (f".{count}" if count > 1 else "")
                # A file's first run may have been read before it was a log. Later ones may repeat.
                if number > 1 or not self._seen.add(run_key(result)):
                    yield source, result
            elif not isinstance(result, Trace) or not self._seen.add(run_key(result)):
                yield source, result

    def _dispatcher(self, source: Source) -> Dispatcher:
        return Dispatcher(
            source,
            self._forced,
            takes,
            lambda format, record: self._broken.extend(self._pending.add(source.name, format, record)),
        )

    def _take_broken(self) -> list[InputError]:
        broken, self._broken = self._broken, []
        return broken


def _id(stat: os.stat_result) -> _FileId:
    return stat.st_dev, stat.st_ino


def _id_now(source: Source) -> _FileId | None:
    with suppress(OSError):
        return _id(Path(source.name).stat())
    return None


def _version(stat: os.stat_result) -> bytes:
    return fingerprint(_id(stat), stat.st_size, stat.st_mtime_ns)

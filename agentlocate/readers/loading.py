"""The two ways in: paths, and objects that are already in memory."""

import logging
import stat
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.platforms.address import parse_address
from agentlocate.platforms.download import Download
from agentlocate.readers import registry
from agentlocate.readers.answers import answered_outcome
from agentlocate.readers.decoding import json_values, read_records
from agentlocate.readers.discovery import discover
from agentlocate.readers.dispatch import Dispatcher, Named, Results, guarded
from agentlocate.readers.downloads import read_download
from agentlocate.readers.formats import otel
from agentlocate.readers.formats.table import FIELDS
from agentlocate.readers.media import drop_encoded_media
from agentlocate.readers.problems import NotTraces, Report, without_runs
from agentlocate.readers.results import ResultsFile
from agentlocate.readers.scale import Scale
from agentlocate.readers.source import Source
from agentlocate.readers.spans.spool import Spool
from agentlocate.readers.values import field_name, jsonable, unpack

logger = logging.getLogger("agentlocate")

RUN_TIMEOUT_S = 300.0

_EXPORT_METHODS = ("to_input_list", "all_messages", "to_json")
_FIELD_NAMES = dict.fromkeys(("id", "run_id", "trace", "trace_id"), "run")


class Traces(Iterator[Trace]):
    """What `load_traces` gives: an iterator that can also start another pass over its input."""

    def __init__(
        self,
        read: Callable[[Report, Report], Generator[Trace, None, None]],
        on_error: Report | None,
        paths: Iterable[str | Path],
        downloads: Sequence[Download] = (),
        stopped: threading.Event | None = None,
    ) -> None:
        self.downloads = downloads  # of the platforms' projects among the input
        self.follows = stopped is not None
        self._read, self._paths, self._stopped = read, paths, stopped
        self._traces = read(on_error or _raise, logger.warning)
        self._is_wanted: Callable[[Trace], bool] = lambda _: True
        self.is_whole = True  # until a trace has been taken or left out

    def __next__(self) -> Trace:
        self.is_whole = False
        if self._stopped and self._stopped.is_set():
            self.close()
        return next(filter(self._is_wanted, self._traces))

    def only(self, is_wanted: Callable[[Trace], bool]) -> Self:
        """Leaves the other traces out of this pass."""
        self._is_wanted, self.is_whole = is_wanted, False
        return self

    def stop(self) -> None:
        """Ends the following of files. Any thread may call it."""
        if self._stopped:
            self._stopped.set()

    def close(self) -> None:
        """Closes the open files."""
        self._traces.close()

    def again(self) -> Iterator[Trace] | None:
        """A new pass that reports no problems, or None if some of the input can be read only once."""
        if self.follows or any(map(is_pipe, self._paths)):
            return None
        return self._read(lambda _: None, lambda _: None)


def _raise(error: InputError) -> None:
    raise error


def is_pipe(path: str | Path) -> bool:
    """Whether a path is standard input, a named pipe or the like."""
    try:
        mode = Path(path).stat().st_mode
    except (OSError, ValueError):  # reading will say what is wrong
        return str(path) == "-"
    return str(path) == "-" or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def load_traces(
    *paths: str | Path,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    results: str | Path | None = None,
    on_error: Callable[[InputError], object] | None = None,
    follow: bool = False,
    run_timeout: float = RUN_TIMEOUT_S,
) -> Traces:
    """The traces in files, folders, standard input (`-`) and projects such as `phoenix://NAME?since=24h`.

    They are read lazily, and each has an id of its own.
    `results` is an eval suite's results file, which gives the runs their outcomes, feedback and tasks.
    A file, line or run that cannot be read raises InputError, or goes to `on_error` while the rest is read.
    With `follow`, it goes on to wait for new runs. There, and on a pipe, a run that does not end is given
    after `run_timeout` seconds of silence.
    """
    forced = registry.named(format) if format else None
    columns = {
        _FIELD_NAMES.get(field_name(field), field_name(field)): name
        for field, name in (columns or {}).items()
    }
    if unknown := columns.keys() - FIELDS.keys():
        raise InputError(f'"{min(unknown)}" is not a field of a table. The fields are: {", ".join(FIELDS)}.')
    addresses = {path: parse_address(path) for path in paths}
    files = [path for path in paths if not addresses[path]]
    downloads = [Download(address) for address in addresses.values() if address]
    if not run_timeout > 0:
        raise InputError("the run timeout must be more than 0 seconds.")
    is_one_pipe = len(files) == 1 and is_pipe(files[0])
    if follow and (downloads or results or (any(map(is_pipe, files)) and not is_one_pipe)):
        raise InputError(
            "only files and folders, or one pipe, can be followed. A platform's project and a results file "
            "are read once, and would miss later runs."
        )
    stopped = threading.Event() if follow else None
    graded = ResultsFile(Path(results)) if results else None

    def read_ahead() -> Generator[Trace | InputError, None, None]:
        plain = [file for file in files if not is_pipe(file)]
        yield from _read_all(
            partial(discover, plain, columns, results, []), partial(_read_file, forced=forced), []
        )

    scale = Scale(None if follow else read_ahead)

    def read(fail: Report, warn: Report) -> Generator[Trace, None, None]:
        passed_over: list[str] = []
        if stopped and not is_one_pipe:
            found = _followed(files, columns, forced, run_timeout, warn, stopped)
        else:
            # Beside other input, a pipe's spans wait like a file's, since that input may have more of them.
            read_file = partial(_read_file, forced=forced)
            if is_one_pipe:
                from agentlocate.readers.live.pipes import read_pipe

                read_file = partial(read_pipe, forced=forced, timeout=run_timeout, warn=warn, stopped=stopped)
            find = partial(discover, files, columns, results, passed_over)
            found = _read_all(find, read_file, passed_over)
        found = chain(found, *(_read_project(each, warn) for each in downloads))
        traces = scale.over(_unique(found, fail, warn, is_endless=follow or is_one_pipe))
        yield from graded.join(traces, fail, warn) if graded else traces
        if passed_over:
            warn(without_runs(passed_over))

    return Traces(read, on_error, files, downloads, stopped)


def to_traces(obj: object, format: str | None = None) -> list[Trace]:
    """The traces in a list of messages, a framework's result, a DataFrame, or what a file could hold."""
    if isinstance(obj, Trace):
        return [obj]
    described = f"the {type(obj).__name__}"
    try:
        # The SDKs' result objects are no data themselves, but each has a method that gives it.
        method = next((name for name in _EXPORT_METHODS if hasattr(obj, name)), None)
        data = _rows(obj) if hasattr(obj, "iloc") else unpack(getattr(obj, method)()) if method else obj
        text = jsonable(data)
    except ValueError as error:
        raise InputError(f"{described} cannot be turned into JSON: {error}") from error
    forced = registry.named(format) if format else None

    def read() -> Generator[Trace | InputError, None, None]:
        yield from _read_all(
            lambda spool: [Source(described, "trace", spool=spool)],
            lambda source: Dispatcher(source, forced).read(json_values(text, 0)),
            [],
        )

    return list(_unique(Scale(read).over(read()), _raise, logger.warning))


def _rows(frame: Any) -> Any:
    """A pandas DataFrame's rows, with its index where that has a name, and None in each empty cell."""
    if unlisted := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(unlisted)
    # One empty cell turns a column of whole numbers into floats, and run 7 into "7.0".
    frame = frame.convert_dtypes().astype(object)
    return frame.where(frame.notna(), None).to_dict("records")


def _read_all(
    find: Callable[[Spool], Iterable[Source | InputError]],
    read: Callable[[Source], Results],
    passed_over: list[str],
) -> Results:
    """OpenTelemetry's runs come last, since any later file may have more of their spans."""
    with closing(Spool()) as spool:
        spooled = {}
        for source in find(spool):
            yield from (
                [source] if isinstance(source, InputError) else _finished(read(source), source, passed_over)
            )
            if isinstance(source, Source) and source.name in spool.pieces:
                spooled[source.name] = source
        spool.join()
        for source in spooled.values():
            yield from _finished(guarded("otel", partial(otel.runs, source)), source, passed_over)


def _read_file(source: Source, forced: Named | None) -> Results:
    dispatcher = Dispatcher(source, forced)
    try:
        yield from dispatcher.read(read_records(source.path, dispatcher.is_header))
    except InputError as error:
        yield error


def _followed(
    paths: Iterable[str | Path],
    columns: Mapping[str, str],
    forced: Named | None,
    timeout: float,
    warn: Report,
    stopped: threading.Event,
) -> Results:
    from agentlocate.readers.live.following import Follower

    with closing(Follower([*map(Path, paths)], columns, forced, timeout, warn)) as follower:
        for source, result in follower.follow(stopped):
            yield from _finished(iter([result]), source, [])


def _read_project(download: Download, warn: Report) -> Results:
    """By itself, so that none of its runs is joined with a file's and loses its place on the platform."""
    if download.fetch():
        name = str(download.address)
        read = partial(read_download, download, warn)
        for result in _read_all(lambda spool: [Source(name, name, spool=spool)], read, []):
            if isinstance(result, Trace):
                download.runs.add(result.id)
            yield result
    if download.error:
        yield download.error


def _finished(results: Results, source: Source, passed_over: list[str]) -> Results:
    """Broken runs are counted too, so that repairing one does not renumber those after it."""
    head = list(islice(results, 1))
    if head and isinstance(head[0], Trace) and not head[0].id:  # its name depends on whether more follow
        head += islice(results, 1)
    if not head and source.name not in source.spool.pieces:
        yield InputError(f"{source.name}: is empty, or has only a header.")
    for number, result in enumerate(chain(head, results), 1):
        if isinstance(result, Trace):
            if not result.id:
                result.id = f"{source.stem}#{number}" if number > 1 or len(head) > 1 else source.stem
            if result.expected and not result.outcome:
                result.outcome = answered_outcome(result)
            drop_encoded_media(result)
            yield result
        elif source.found and isinstance(result, NotTraces):
            passed_over += [source.name] if source.name not in passed_over[-1:] else []
        else:
            error = InputError(f"{source.name}: {result}")
            error.__cause__ = result.__cause__
            yield error


def _unique(
    results: Iterable[Trace | InputError], on_error: Report, warn: Report, *, is_endless: bool = False
) -> Generator[Trace, None, None]:
    with _id_counter(is_endless) as earlier_uses:
        for result in results:
            if isinstance(result, InputError):
                on_error(result)
                continue
            given = result.id
            uses = first_uses = earlier_uses(given)
            while uses:
                result.id = f"{given}~{uses + 1}"
                uses = earlier_uses(given) if earlier_uses(result.id) else 0
            # After rotation, a log's runs that have no id are numbered from 1 again.
            if first_uses == 1 and not (is_endless and "#" in given):
                warn(
                    f"Several traces have the id {given!r}. Recorded verdicts, and labels typed by id, go to "
                    f"the first; the second is now {result.id!r}. If they are parts of one run, join their "
                    "files."
                )
            yield result


@contextmanager
def _id_counter(on_disk: bool) -> Iterator[Callable[[str], int]]:
    """Counts one use of an id, and returns how many there were before."""
    if on_disk:
        from agentlocate.readers.live.seen import Seen

        with closing(Seen()) as seen:
            yield seen.add
        return
    uses: Counter[str] = Counter()

    def add(id: str) -> int:
        uses[id] += 1
        return uses[id] - 1

    yield add

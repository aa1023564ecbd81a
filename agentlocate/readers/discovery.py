"""Paths to the files that hold runs, in a stable order and each with a name of its own."""

import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agentlocate.errors import InputError
from agentlocate.readers.decoding import MAX_CHARS
from agentlocate.readers.source import Source
from agentlocate.readers.spans.spool import Spool
from agentlocate.readers.values import natural
from agentlocate.wording import storable

SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log", ".traj", ".eval", ".parquet")

_EVENT = re.compile(r"(\d+|event-\d+-.*)\.json")
# What a program keeps beside a conversation, by the name of the conversation's own file.
_BESIDE = {
    "api_conversation_history.json": ("ui_messages.json", "task_metadata.json", "context_history.json"),
    "events": ("base_state.json", "metadata.json", "meta.json", "init.json"),
}
_REFERENCE = re.compile(rb'"(?:trajectory_path|continued_trajectory_ref)"\s*:\s*"([^"]+)"')


def discover(
    paths: Iterable[str | Path],
    columns: Mapping[str, str],
    results: str | Path | None,
    passed_over: list[str],
    spool: Spool,
) -> Iterator[Source | InputError]:
    """A source for each file, once, and an error for each folder that has none.

    `results` holds no runs. Files of other kinds in a folder are added to `passed_over`.
    """
    files: dict[Path, tuple[str, bool]] = {}
    for path in map(Path, paths):
        if str(path) == "-":
            yield Source("standard input", "stdin", None, columns, spool=spool)
            continue
        is_folder = os.path.isdir(path)  # noqa: PTH112 - never raises, and opening will say what is wrong
        found = sorted(walk(path, passed_over), key=_order) if is_folder else [path]
        if not found:
            yield InputError(f"{path}: holds no file that ends in {', '.join(SUFFIXES)}.")
        for file in found:
            files.setdefault(_absolute(file), (str(file), is_folder))
    parts = _companions(list(files)) if len(files) > 1 else set()
    parts |= {_absolute(Path(results))} if results else set()
    for file, stem in _stems([file for file in files if file not in parts]).items():
        name, in_folder = files[file]
        yield Source(name, storable(stem), file, columns, in_folder, spool=spool)


def _order(file: Path) -> list[tuple[list[str | int], str]]:
    return [natural(part) for part in file.parts]


def _absolute(file: Path) -> Path:
    return Path(os.path.normpath(file.absolute()))


def _companions(files: list[Path]) -> set[Path]:
    """The files that are read as part of another."""
    parts = set()
    sessions = {file.with_name(file.name.partition(".")[0]) for file in files if file.name.partition(".")[0]}
    for file in files:
        if file.parent.name == "subagents" and (
            file.parent.parent in sessions or file.name.endswith(".meta.json")
        ):
            parts.add(file)
        parts |= {file.with_name(name) for name in _BESIDE.get(file.name, ())}
        if b'"ATIF-' in _content(file, 1000):
            names = (os.fsdecode(name) for name in _REFERENCE.findall(_content(file, MAX_CHARS)))
            parts |= {Path(os.path.normpath(file.parent / name)) for name in names} - {file}
    return parts


def _content(file: Path, size: int) -> bytes:
    """Nothing for a pipe, which can be read only once, or for a file that reading will report."""
    with suppress(OSError, EOFError, zlib.error):
        if file.is_file():
            with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
                return stream.read(size)
    return b""


def walk(folder: Path, passed_over: list[str]) -> Iterator[Path]:
    """The files in a folder that may hold runs. The others are added to `passed_over`."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__"))), key=natural)
        files = [Path(parent, name) for name in sorted(names, key=natural) if not name.startswith(".")]
        if _are_events(files):
            yield Path(parent)
            continue
        for file in files:
            # A named pipe would wait for a writer. A broken link is left for reading to report.
            is_special = not os.path.isfile(file) and os.path.exists(file)  # noqa: PTH110, PTH113
            if file.name.lower().removesuffix(".gz").endswith(SUFFIXES) and not is_special:
                yield file
            else:
                passed_over.append(str(file))


def _are_events(files: list[Path]) -> bool:
    """OpenHands keeps a conversation as a folder with a file for each event."""
    if (
        not files
        or files[0].parent.name != "events"
        or not all(_EVENT.fullmatch(file.name) for file in files)
    ):
        return False
    content = _content(files[0], 2**20)
    return b'"source"' in content and b'"timestamp"' in content and b'"history"' not in content


def _stems(files: list[Path]) -> dict[Path, str]:
    """`folder/stem`. Files that would share that all get a longer name, so that none has the other's."""
    stems = {file: f"{file.parent.name}/{Path(file.name.removesuffix('.gz')).stem}".lower() for file in files}
    for depth in range(2, max((len(file.parts) for file in files), default=0)):
        uses = Counter(stems.values())
        stems |= {file: "/".join(file.parts[1:][-depth:]).lower() for file in files if uses[stems[file]] > 1}
    return stems

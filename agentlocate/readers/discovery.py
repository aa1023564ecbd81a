"""Paths to the files that hold runs, in a stable order and each with a name of its own."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agentlocate.errors import InputError
from agentlocate.readers.source import Source

SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log")


def discover(paths: Iterable[str | Path], columns: Mapping[str, str]) -> Iterator[Source | InputError]:
    """A source for each file, once, and an error for each path that leads to none."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        if str(path) == "-":
            yield Source("standard input", "stdin", None, columns)
            continue
        found = list(_walk(path)) if path.is_dir() else [path]
        if not found:
            yield InputError(f"{path}: holds no file that ends in {', '.join(SUFFIXES)}.")
        for file in found:
            files.setdefault(Path(os.path.abspath(file)), file)
    for absolute, stem in _stems(list(files)).items():
        yield Source(str(files[absolute]), stem, absolute, columns)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__"))), key=_natural)
        for name in sorted(names, key=_natural):
            if not name.startswith(".") and name.lower().removesuffix(".gz").endswith(SUFFIXES):
                yield Path(parent, name)


def _natural(name: str) -> tuple[list[str | int], str]:
    """2.json comes before 10.json."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _stems(files: list[Path]) -> dict[Path, str]:
    """`folder/stem`. Files that would share that all get a longer name, so that none has the other's."""
    stems = {file: f"{file.parent.name}/{Path(file.name.removesuffix('.gz')).stem}".lower() for file in files}
    for depth in range(2, max((len(file.parts) for file in files), default=0)):
        uses = Counter(stems.values())
        stems |= {file: "/".join(file.parts[1:][-depth:]).lower() for file in files if uses[stems[file]] > 1}
    return stems

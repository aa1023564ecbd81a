"""Which files are followed."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agentlocate.readers.discovery import SUFFIXES, walk
from agentlocate.readers.source import Source
from agentlocate.wording import storable

# As logrotate and Python's logging name them: `runs.jsonl.1`, `runs.jsonl-20270102.gz`.
_NUMBERED = re.compile(r"(.+?)[.-]\d[-\d_.]*")
# As the OpenTelemetry collector does: `runs-2027-01-02T10-00-00.000-size.jsonl`.
_STAMPED = re.compile(r"(.+)[.-]\d{4}-\d\d-\d\d[T_]\d\d-\d\d-\d\d[._\d]*(?:-size|-time)?(\.\w+)?")


def followed_files(paths: Iterable[Path], passed_over: list[str]) -> Iterator[tuple[Path, bool]]:
    """The files that are there now, with their rotated copies, and whether each was found in a folder.

    A folder's other files are added to `passed_over`.
    """
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - never raises
            others: list[str] = []
            yield from ((file, True) for file in walk(path, others))
            for other in map(Path, others):
                if any(name.lower().endswith(SUFFIXES) for name in _names_before_rotation(other.name)):
                    yield other, True
                else:
                    passed_over.append(str(other))
        else:
            with suppress(OSError):
                rotated = [
                    file for file in path.parent.iterdir() if path.name in _names_before_rotation(file.name)
                ]
                yield from ((file, False) for file in rotated)
            yield path, False


def stem_before_rotation(source: Source) -> str:
    """The name of a run without an id, which is the same in a rotated copy of its file."""
    names = _names_before_rotation(Path(source.name).name)
    known = next((name.lower() for name in names if name.lower().endswith(SUFFIXES)), None)
    return f"{source.stem.rpartition('/')[0]}/{storable(Path(known).stem)}" if known else source.stem


def _names_before_rotation(name: str) -> list[str]:
    matches = (pattern.fullmatch(name.removesuffix(".gz")) for pattern in (_NUMBERED, _STAMPED))
    return ["".join(match.groups("")) for match in matches if match]

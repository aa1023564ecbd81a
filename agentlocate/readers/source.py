"""What a format may know about where its records come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file, standard input or an object. `stem` names the traces that have no id of their own."""

    name: str
    stem: str
    path: Path | None = None
    # From a field of ours to the user's name for it.
    columns: Mapping[str, str] = field(default_factory=dict)
    # OpenTelemetry log records that were given in other files.
    logs: Sequence[Path] = ()
    # Found in a folder, where files other than traces are to be expected.
    found: bool = False

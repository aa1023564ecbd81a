"""What a format may know about where its records come from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentlocate.readers.spans.spool import Spool


@dataclass(frozen=True)
class Source:
    """A file, standard input or an object. `stem` names the traces that have no id of their own."""

    name: str
    stem: str
    path: Path | None = None
    # From a field of ours to the user's name for it.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Found in a folder, where files other than traces are to be expected.
    found: bool = False
    # Shared by the sources that are read together.
    spool: Spool = field(kw_only=True)

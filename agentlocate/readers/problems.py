"""Formats index into what their exporter always writes. This is what becomes of anything else."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.wording import counted

Report = Callable[[Any], object]  # takes an error, or the text of a warning

UNEXPECTED = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


class NotTraces(InputError):
    """A file that was never meant to hold runs: notes, labels, verdicts or results."""


def each_run(runs: Iterable[tuple[str, Callable[[], Trace]]]) -> Iterator[Trace | InputError]:
    """Reads each named run of a file that holds many, so that a broken one does not spoil the others."""
    for name, read in runs:
        try:
            yield read()
        except InputError as error:
            yield InputError(f"{name}: {error}")
        except UNEXPECTED as error:
            yield unreadable(name, error)


def listed(names: list[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(name[:200] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def without_runs(files: list[str]) -> str:
    """The warning about a folder's other files."""
    return f"Passed over {counted(len(files), 'file')} without runs: {listed(files)}."


def unreadable(what: str, error: Exception) -> InputError:
    """The cause in the user's terms. The value is left out, since it may be huge or secret."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else "a field has an unexpected value"
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
    problem = InputError(f"{what}: {cause}. See docs/reference.md, or give --format if it is another format.")
    problem.__cause__ = error
    return problem

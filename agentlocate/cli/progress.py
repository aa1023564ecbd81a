"""A progress bar with the running cost, for long runs in a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import TYPE_CHECKING, Self

from agentlocate.cli.accounts import in_brief
from agentlocate.cli.console import console

if TYPE_CHECKING:
    from rich.progress import Progress

    from agentlocate.engine.summary import RunSummary

_REDRAW_S = 0.1


class Bar:
    """Shows nothing unless standard error is a terminal. The total is known once all input is read."""

    def __init__(self) -> None:
        self.total: int | None = None
        self._progress: Progress | None = None
        self._drawn = 0.0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress

            self._progress = progress.Progress(
                progress.BarColumn(bar_width=24),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.add_task("judging", total=None)
            self._progress.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._progress:
            self._progress.stop()

    def update(self, summary: "RunSummary") -> None:
        if self._progress and time.monotonic() - self._drawn > _REDRAW_S:
            self._drawn = time.monotonic()
            (task,) = self._progress.task_ids
            done = summary.traces + summary.skipped
            self._progress.update(task, completed=done, total=self.total, description=in_brief(summary.spent))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Clear the bar while results are printed to the same terminal."""
        if not (self._progress and sys.stdout.isatty()):
            yield
            return
        self._progress.stop()
        yield
        self._progress.start()

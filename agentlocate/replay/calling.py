"""Calls the user's rerun function: a few at a time, within a timeout, and whatever it raises."""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from agentlocate.errors import AgentLocateError
from agentlocate.masking import mask
from agentlocate.model import Rerun, Trace
from agentlocate.replay.search import Trial
from agentlocate.replay.settings import ReplaySettings, RerunFunction
from agentlocate.wording import shortened


class RerunError(AgentLocateError):
    """The function gave no answer, which is no evidence either way."""


class RerunCaller:
    """A plain function runs in a thread, and an async one on the event loop."""

    def __init__(self, function: RerunFunction, settings: ReplaySettings) -> None:
        self._function = function
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._overdue = 0
        self.stuck = False  # every slot is held by a thread that ran out of time

    async def points(self, trace: Trace) -> list[int]:
        """The steps that the system can resume from. By default, each agent's turn and the run's end."""
        end = len(trace.steps)
        resumable = getattr(self._function, "resumable", None)
        if resumable is None:
            return [index for index, step in enumerate(trace.steps) if step.kind == "agent"] + [end]
        steps = await self._call(resumable, trace)
        try:
            return sorted(set(range(end + 1)).intersection(steps))
        except TypeError:
            raise RerunError(f"resumable returned {type(steps).__name__}, not a list of steps") from None

    async def rerun(self, trace: Trace, trial: Trial) -> Rerun:
        began = time.perf_counter()
        answer = await self._call(self._function, trace, *trial)
        if isinstance(answer, Trace) and answer.outcome:
            answer = answer.outcome == "succeeded"
        if not isinstance(answer, bool | np.bool_):
            raise RerunError(
                f"it returned {type(answer).__name__}, not True, False or a Trace with an outcome"
            )
        return Rerun(step=trial.step, fix=trial.fix, passed=bool(answer), seconds=time.perf_counter() - began)

    async def _call(self, function: Callable[..., Any], trace: Trace, *arguments: object) -> Any:
        await self._slots.acquire()
        if self.stuck:
            self._slots.release()
            raise RerunError("earlier reruns have not returned")
        # A copy, since cutting the steps in place is the obvious way to write such a function.
        thread = _in_thread(function, trace.model_copy(deep=True), *arguments)
        try:
            async with asyncio.timeout(self._settings.timeout_s) as deadline:
                answer, error = await asyncio.shield(thread)
                if inspect.isawaitable(answer):
                    answer, error = await _awaited(answer)
        except TimeoutError:
            assert deadline.expired()
            raise RerunError(f"no answer within {self._settings.timeout_s:g} s") from None
        finally:
            self._free_slot_after(thread)
        if error:
            raise RerunError(_described(error)) from error
        return answer

    def _free_slot_after(self, thread: "asyncio.Future[Any]") -> None:
        """A thread cannot be stopped, so it counts against the limit for as long as it runs."""

        def ended(_: object) -> None:
            self._overdue -= 1
            self._slots.release()

        self._overdue += 1
        if thread.done():
            ended(thread)
            return
        thread.add_done_callback(ended)
        if self._overdue == self._settings.concurrency:
            self.stuck = True
            self._slots.release()  # lets those that wait find out


def _described(error: BaseException) -> str:
    """With the last line of the user's own code that it passed through, as no traceback is shown."""
    said = shortened(mask(f"{type(error).__name__}: {error}"), 300)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        is_library = "site-packages" in file.parts or file.is_relative_to(Path(__file__).parents[1])
        if file.is_relative_to(Path.cwd()) and not is_library:
            return f"{said} (at {file.relative_to(Path.cwd())}:{frame.lineno})"
    return said


def _in_thread(function: Callable[..., Any], *arguments: object) -> "asyncio.Future[Any]":
    """Of a result and an exception. The thread is a daemon, so that one that hangs cannot block the exit."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def run() -> None:
        ending: tuple[Any, BaseException | None]
        try:
            ending = function(*arguments), None
        except BaseException as error:  # also sys.exit(), as scripts like to call
            ending = None, error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(future.set_result, ending)

    threading.Thread(target=run, daemon=True, name="agentlocate-rerun").start()
    return future


async def _awaited(answer: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await answer, None
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, KeyboardInterrupt) or (task and task.cancelling()):
            raise
        return None, error

"""Keeps many traces in flight in bounded memory, and hands results on as they come."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from agentlocate.engine.idling import until_idle
from agentlocate.engine.inputs import length_of
from agentlocate.model import Trace

T = TypeVar("T")

# How far a quick judge may run ahead of a slow one, in small traces; a larger trace counts for more.
WINDOW = 2048
_CHARS_PER_UNIT = 8_000
_STEPS_PER_UNIT = 40
_READ_AHEAD = 32
# Traces start in groups of this weight: taking a step for several at once keeps its code in the CPU's cache.
_GROUP = 64
# While the CPU is the limit, more traces in flight than this only fill memory.
_PLENTY = 256


async def stream(
    traces: Iterable[Trace], work: Callable[[Trace], Coroutine[Any, Any, T]], *, ordered: bool
) -> AsyncGenerator[T, None]:
    """The result of `work` for each trace: in the order given, or as they finish."""
    tasks: dict[asyncio.Task[T], int] = {}
    ready: asyncio.Queue[asyncio.Task[T] | None] = asyncio.Queue()
    room, load = asyncio.Event(), 0

    async def admit() -> None:
        nonlocal load
        started = 0
        async with aclosing(_read_ahead(traces)) as incoming:
            async for trace in incoming:
                while load >= WINDOW:
                    room.clear()
                    await room.wait()
                task = asyncio.create_task(work(trace))
                tasks[task] = _weight(trace)
                load += tasks[task]
                if ordered:
                    ready.put_nowait(task)
                else:
                    task.add_done_callback(ready.put_nowait)
                started += tasks[task]
                if started >= _GROUP:
                    started = 0
                    # Calls go out, and replies come in, between groups.
                    await (until_idle() if len(tasks) >= _PLENTY else asyncio.sleep(0))

    admitting = asyncio.create_task(admit())
    admitting.add_done_callback(lambda _: ready.put_nowait(None))
    try:
        while tasks or not admitting.done():
            if task := await ready.get():
                yield await task
                load -= tasks.pop(task)
                room.set()
        admitting.result()  # a bad input is raised only once the traces before it are through
    finally:
        for unfinished in (admitting, *tasks):
            unfinished.cancel()
        await asyncio.gather(admitting, *tasks, return_exceptions=True)


def _weight(trace: Trace) -> int:
    return 1 + max(length_of(trace) // _CHARS_PER_UNIT, len(trace.steps) // _STEPS_PER_UNIT)


async def _read_ahead(traces: Iterable[Trace]) -> AsyncGenerator[Trace, None]:
    """Reads in a thread, so that a slow pipe or a large file does not stall the calls in flight."""
    loop = asyncio.get_running_loop()
    read: deque[Trace | BaseException | None] = deque()
    arrived, wanted, stopped = asyncio.Event(), threading.Event(), threading.Event()

    def hand_over(item: Trace | BaseException | None) -> None:
        read.append(item)
        if len(read) <= 1:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(arrived.set)

    def feed() -> None:
        try:
            for trace in traces:
                wanted.clear()
                hand_over(trace)
                # Reading in bursts spares the two threads a switch for every trace.
                if len(read) >= _READ_AHEAD and not stopped.is_set():
                    wanted.wait()
                if stopped.is_set():
                    return
        except BaseException as error:
            hand_over(error)
        else:
            hand_over(None)

    threading.Thread(target=feed, daemon=True, name="agentlocate-reader").start()
    try:
        while True:
            while not read:
                arrived.clear()
                await arrived.wait()
            item = read.popleft()
            if item is None:
                return
            if isinstance(item, BaseException):
                raise item
            if not read:
                wanted.set()
            yield item
    finally:
        stopped.set()
        wanted.set()

"""Runs async code for synchronous callers, also where a loop is already running, as in a notebook."""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Coroutine, Generator
from contextlib import aclosing
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_BUFFERED = 64
_CLEAN_UP_S = 5
_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since litellm keeps global state in its loop. A forked child needs its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="agentlocate-loop").start()
    return loop


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine."""
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """The items, as they come. Replies keep arriving, and being stored, while the caller is busy."""
    loop = _loop()
    handed: queue.SimpleQueue[tuple[T] | None] = queue.SimpleQueue()
    room, closed = asyncio.Semaphore(_BUFFERED), threading.Event()

    async def pump() -> None:
        try:
            async with aclosing(items):
                async for item in items:
                    handed.put((item,))
                    await room.acquire()
        finally:
            handed.put(None)
            closed.set()

    future = asyncio.run_coroutine_threadsafe(pump(), loop)
    try:
        while wrapped := handed.get():
            loop.call_soon_threadsafe(room.release)
            yield wrapped[0]
        future.result()
    finally:
        if future.cancel() and not sys.is_finalizing():
            closed.wait(_CLEAN_UP_S)

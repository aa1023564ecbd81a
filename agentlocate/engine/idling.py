"""Lets work that is not urgent wait for the calls in flight."""

import asyncio
import time

# A turn of the event loop that is over this quickly had nothing to do.
_IDLE_TURN_S = 0.0005
_MOST_BUSY_TURNS = 20


async def until_idle() -> None:
    """Gives up in the end, since the loop may be the user's and never idle."""
    for _ in range(_MOST_BUSY_TURNS):
        start = time.perf_counter()
        await asyncio.sleep(0)
        if time.perf_counter() - start < _IDLE_TURN_S:
            return

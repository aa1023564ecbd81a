"""Runs heavy functions, such as fitting a view, on the other cores once a run has enough of them.

`multiprocessing` will not do: it forks a process that has threads, or runs the user's script again.
"""

import asyncio
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from agentlocate.engine.idling import until_idle
from agentlocate.engine.inputs import length_of
from agentlocate.engine.worker import READY, receive, send
from agentlocate.model import Trace

T = TypeVar("T")

# A worker is started after this much work here, or input read, so that a small job never starts one.
WORTH_A_WORKER_S = 0.1
WORTH_A_WORKER_CHARS = 4 * 10**6
# A quicker function takes less time here than its arguments take to send.
WORTH_SENDING_S = 0.0003
MOST_WORKERS = 4
# A worker idles between batches, and at the end of a run this process idles during the last.
_BATCH_S = 0.1
_PROGRAM = Path(__file__).with_name("worker.py")


@dataclass
class _Timing:
    """What the calls of one function have taken in this process."""

    calls: int = 0
    seconds: float = 0.0

    @property
    def each(self) -> float:
        return self.seconds / (self.calls or 1)


class _Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    result: asyncio.Future[Any]
    timing: _Timing

    def do_here(self) -> None:
        if self.result.done():
            return
        start = time.thread_time()
        try:
            self.result.set_result(self.function(*self.arguments))
        except Exception as error:
            self.result.set_exception(error)
        self.timing.calls += 1
        self.timing.seconds += time.thread_time() - start


class _Worker:
    """A process, and a thread that feeds it: a busy event loop would leave it waiting."""

    def __init__(self, waiting: queue.SimpleQueue[_Job | None]) -> None:
        self._waiting = waiting
        self.is_starting = True
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-B", _PROGRAM],  # imports nothing from the user's folders
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for this process; the worker ends when its pipe closes
            pipesize=2**20,
        )
        self._feeder = threading.Thread(target=self._feed, daemon=True, name="agentlocate-worker")
        self._feeder.start()

    @property
    def is_alive(self) -> bool:
        return self._feeder.is_alive()

    def close(self) -> None:
        self._waiting.put(None)
        self._process.kill()
        self._process.wait()

    def _feed(self) -> None:
        """What the process fails to do is done on the loop, so that it can change nothing but the speed."""
        calls, results = self._process.stdin, self._process.stdout
        assert calls and results
        with suppress(Exception), calls, results:  # as when the process or the loop has ended
            if results.read(len(READY)) != READY:
                return
            self.is_starting = False
            while batch := self._batch():
                returned = None
                try:
                    # A class that is defined in a function, for one, cannot be sent.
                    with suppress(pickle.PicklingError, AttributeError, TypeError):
                        send([(job.function, job.arguments) for job in batch], calls)
                        returned = pickle.loads(receive(results))
                finally:
                    batch[0].result.get_loop().call_soon_threadsafe(_finish, batch, returned)

    def _batch(self) -> list[_Job]:
        """The next jobs; none once the run has ended."""
        batch, seconds = list[_Job](), 0.0
        with suppress(queue.Empty):
            while seconds < _BATCH_S:
                if not (job := self._waiting.get(block=not batch)):
                    return []
                batch.append(job)
                seconds += job.timing.each
        return batch


def _finish(batch: list[_Job], returned: list[Any] | None) -> None:
    for index, job in enumerate(batch):
        if returned and not job.result.done():
            job.result.set_result(returned[index])
        job.do_here()


class Workers:
    """The worker processes of one run. This process takes from the same queue, while it has nothing to do."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []
        self._most = min(MOST_WORKERS, _spare_cores())
        self._starting = threading.Lock()
        self._waiting: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._timings: defaultdict[str, _Timing] = defaultdict(_Timing)
        self._helping: asyncio.Task[None] | None = None
        self._expected = 0

    def expect(self, trace: Trace) -> Trace:
        """Lets a worker start while a large input is still being read. Any thread may call it."""
        if self._most and not self._workers and trace.outcome != "succeeded":
            self._expected += length_of(trace)
            if self._expected >= WORTH_A_WORKER_CHARS:
                self._start()
        return trace

    def compute(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """See `Context.compute`."""
        timing = self._timings[getattr(function, "__name__", "")]
        job = _Job(function, arguments, asyncio.get_running_loop().create_future(), timing)
        is_heavy = timing.each >= WORTH_SENDING_S
        if is_heavy and not self._workers and timing.seconds >= WORTH_A_WORKER_S:
            self._start()
        if not (is_heavy and self._has_workers):
            job.do_here()
        else:
            self._waiting.put(job)
            if not self._helping or self._helping.done():
                self._helping = asyncio.create_task(self._help())
        return job.result

    async def aclose(self) -> None:
        if self._helping:
            self._helping.cancel()
        with self._starting:
            self._most = 0
        for worker in self._workers:
            worker.close()

    @property
    def _has_workers(self) -> bool:
        return any(worker.is_alive for worker in self._workers)

    async def _help(self) -> None:
        """Time spent so shows that the workers are too few."""
        helped = 0.0
        while not self._waiting.empty():
            if self._has_workers:
                await until_idle()
            start = time.perf_counter()
            with suppress(queue.Empty):
                if job := self._waiting.get_nowait():
                    job.do_here()
            helped += time.perf_counter() - start
            if helped >= WORTH_A_WORKER_S and not self._workers[-1].is_starting:
                helped = 0.0
                self._start()

    def _start(self) -> None:
        with self._starting:
            if len(self._workers) < self._most:
                try:
                    self._workers.append(_Worker(self._waiting))
                except OSError:
                    self._most = 0


def _spare_cores() -> int:
    if getattr(sys, "frozen", False) or not sys.executable:  # there is no Python to start
        return 0
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return cores - 1

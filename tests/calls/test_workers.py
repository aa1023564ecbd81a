import asyncio
import os
import signal
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest

import agentlocate
from agentlocate import Budget, LLMJudge, Locator
from agentlocate.engine import idling, workers
from agentlocate.judges.heuristic import HeuristicJudge
from agentlocate.judges.views import View, render
from tests.runs import trace, traces


@pytest.fixture
def eager(monkeypatch):
    """A worker is started at once, even on one core."""
    monkeypatch.setattr(workers, "WORTH_A_WORKER_S", 0)
    monkeypatch.setattr(workers, "WORTH_SENDING_S", 0)
    monkeypatch.setattr(workers, "_spare_cores", lambda: 1)


@pytest.fixture
def busy(monkeypatch):
    """This process takes no job from the queue, until the event is set."""
    idle = asyncio.Event()
    monkeypatch.setattr(workers, "until_idle", idle.wait)
    return idle


async def started():
    """Workers with one that is ready, and its process id."""
    pool = workers.Workers()
    async with asyncio.timeout(60):
        pid = await pool.compute(eval, "__import__('os').getpid()", {})
    assert pid != os.getpid()
    return pool, pid


async def test_a_worker_gives_what_this_process_would_and_ends_with_the_run(eager, busy):
    pool, pid = await started()
    async with aclosing(pool):
        jobs = [(render, trace(n, steps=40), View(256)) for n in range(3)] + [
            (HeuristicJudge().verdict, trace())
        ]
        results = [pool.compute(*job) for job in jobs]
        assert not any(result.done() for result in results)
        assert await asyncio.gather(*results) == [function(*arguments) for function, *arguments in jobs]
        with pytest.raises(IndexError):
            await pool.compute(render, trace(), View(shown=(99,)))
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def own_process():
    return os.getpid()


async def test_a_users_code_and_the_jobs_of_a_dead_worker_run_here(eager, busy):
    pool, pid = await started()
    async with aclosing(pool):
        assert await pool.compute(own_process) == await pool.compute(lambda: os.getpid()) == os.getpid()
        os.kill(pid, signal.SIGSTOP)
        waiting = pool.compute(render, trace(), View())
        await asyncio.sleep(0.1)
        os.kill(pid, signal.SIGKILL)
        assert await waiting == render(trace(), View())
        pool._workers[0]._feeder.join()
        assert pool.compute(render, trace(), View()).result() == render(trace(), View())


async def test_jobs_get_done_on_a_loop_that_is_never_idle(eager, monkeypatch):
    monkeypatch.setattr(idling, "_IDLE_TURN_S", 0)
    monkeypatch.setattr(workers._Worker, "_feed", lambda worker: worker._process.wait())
    async with aclosing(workers.Workers()) as pool, asyncio.timeout(30):
        assert await pool.compute(os.getpid) == os.getpid()


async def test_another_worker_starts_when_this_process_has_had_to_help(eager, monkeypatch):
    monkeypatch.setattr(workers, "_spare_cores", lambda: 2)
    async with aclosing(workers.Workers()) as pool, asyncio.timeout(60):
        pids = set()
        while len(pids) < 3:
            code = "__import__('time').sleep(0.02) or __import__('os').getpid()"
            pids.update(await asyncio.gather(*(pool.compute(eval, code, {}) for _ in range(20))))
        assert len(pool._workers) == 2


def test_a_worker_starts_while_a_large_input_is_read(monkeypatch):
    order, start, compute = [], workers.Workers._start, workers.Workers.compute
    monkeypatch.setattr(workers, "_spare_cores", lambda: 1)
    monkeypatch.setattr(workers, "WORTH_A_WORKER_CHARS", 100)
    monkeypatch.setattr(workers.Workers, "_start", lambda pool: order.append("start") or start(pool))
    monkeypatch.setattr(workers.Workers, "compute", lambda *job: order.append("job") or compute(*job))
    assert len(list(Locator().attribute(traces(5)))) == 5
    assert order[:2] == ["start", "job"]


def test_a_small_job_starts_no_worker(monkeypatch):
    monkeypatch.setattr(workers, "_Worker", None)
    assert not any(result.error for result in Locator().attribute(traces(3)))


def test_a_run_goes_on_where_no_worker_can_start(eager, monkeypatch):
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert not any(result.error for result in Locator().attribute(traces(100)))


def test_a_script_without_a_main_guard_runs_once():
    Path("script.py").write_text(
        """
import asyncio
import time
from agentlocate import Locator, Step, Trace
from agentlocate.engine import workers
from agentlocate.judges.heuristic import HeuristicJudge

class Own(HeuristicJudge):
    pass

workers.WORTH_A_WORKER_S = workers.WORTH_SENDING_S = 0
workers._spare_cores = lambda: 1
sent, finish = [], workers._finish
workers._finish = lambda *batch: sent.append(finish(*batch))
workers.until_idle = lambda: asyncio.sleep(60)

def runs():
    while len(sent) < 4:
        time.sleep(0.05)
        yield Trace(steps=[Step(agent="a", content="b")])

open("starts", "a").write("x")
results = Locator([HeuristicJudge(), Own("own")]).attribute(runs())
print({verdict.error for result in results for verdict in result.verdicts})
"""
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr, Path("starts").read_text()) == ("{None}\n", "", "x")


def test_a_worker_imports_nothing_from_the_working_folder(eager, busy, monkeypatch):
    monkeypatch.setattr(sys, "path", ["", *sys.path])  # as in a notebook
    for name in "sitecustomize", "random":
        Path(f"{name}.py").write_text("open('ran', 'w')")

    async def its_package():
        pool, _ = await started()
        async with aclosing(pool):
            return await pool.compute(eval, "__import__('agentlocate').__file__", {})

    assert asyncio.run(its_package()) == agentlocate.__file__
    assert not Path("ran").exists()


@pytest.fixture
def slow_worker(monkeypatch):
    """The first view comes late, as from a busy worker."""
    delays = iter([0.2])

    def compute(_, function, *arguments):
        return asyncio.ensure_future(asyncio.sleep(next(delays, 0), function(*arguments)))

    monkeypatch.setattr(workers.Workers, "compute", compute)


@pytest.mark.parametrize("cap", ["usd", "usd_per_trace"])
def test_a_cap_goes_to_the_first_judge_however_slow_the_workers(server, slow_worker, cap):
    settings = {"price": {"input": 0, "output": 1e6}, "max_tokens": 60}
    pool = [server.judge("a", **settings), server.judge("b", view="whole", **settings)]
    (result,) = Locator(pool, budget=Budget(**{cap: 100})).attribute(trace())
    assert [verdict.error is None for verdict in result.verdicts] == [True, False]


def test_a_judge_that_gives_up_leaves_the_shared_view_to_the_others(server, slow_worker):
    class Hasty(LLMJudge):
        async def judge(self, trace, context):
            async with asyncio.timeout(0):
                return await super().judge(trace, context)

    pool = [Hasty(name="hasty", model="openai/hasty", base_url=server.url), server.judge()]
    (result,) = Locator(pool).attribute(trace())
    assert [verdict.error is None for verdict in result.verdicts] == [False, True]

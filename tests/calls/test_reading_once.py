import asyncio
from pathlib import Path

import pytest

from agentlocate import AgentLocateError, Locator, Step, Trace, load_traces
from agentlocate.engine import inputs, streaming
from agentlocate.model import ToolCall
from agentlocate.readers.formats import native
from tests.runs import trace, write


def runs():
    passed = trace(id="passed", outcome="succeeded")
    passed.steps[2].content = "The total is 120."
    return [*(trace(id=f"run-{n}", outcome="failed") for n in range(4)), passed]


@pytest.mark.parametrize(("kept", "reads"), [(inputs.KEPT, 5), (10_000, 10)])
def test_input_is_read_once_unless_it_is_too_large_to_keep(monkeypatch, kept, reads):
    counted, read = [], native.read
    monkeypatch.setattr(native, "read", lambda *arguments: counted.append(1) or read(*arguments))
    monkeypatch.setattr(inputs, "KEPT", kept)
    results = list(Locator().attribute(write(runs())))
    assert [(result.trace, result.departure is not None) for result in results] == [
        (f"run-{n}", True) for n in range(4)
    ]
    assert len(counted) == reads


def test_a_bad_line_is_raised_in_its_turn_and_hides_no_later_passing_run():
    first, *rest = Path(write(runs())).read_text().splitlines()
    Path("runs.jsonl").write_text("\n".join([first, '{"steps": 1}', *rest]))
    results = Locator().attribute("runs.jsonl")
    assert next(results).departure
    with pytest.raises(AgentLocateError, match="line 2"):
        next(results)


def test_a_passing_run_that_was_already_taken_from_the_reader_still_counts():
    reader = load_traces(write(runs()[::-1]))
    next(reader)
    assert all(result.departure for result in Locator().attribute(reader))


def test_a_long_task_counts_towards_what_is_kept(monkeypatch):
    monkeypatch.setattr(inputs, "KEPT", 100_000)
    reader, taken = load_traces(write([trace(n, task="word " * 30_000) for n in range(3)])), []
    list(inputs.of_reader((taken.append(run) or run for run in reader), reader).everything)
    reader.close()
    assert len(taken) == 1


async def test_long_tool_calls_count_towards_what_is_in_flight(monkeypatch):
    monkeypatch.setattr(streaming, "WINDOW", 10)
    call = ToolCall(name="write_file", arguments="word " * 30_000)
    run, started = Trace(steps=[Step(agent="coder", content="", tool_calls=(call,))]), []

    async def work(trace):
        started.append(trace)
        await asyncio.sleep(0.05)
        return len(started)

    assert [count async for count in streaming.stream([run] * 3, work, ordered=True)] == [1, 2, 3]


async def test_further_traces_wait_while_the_loop_is_busy(monkeypatch):
    idle, started = asyncio.Event(), []
    monkeypatch.setattr(streaming, "until_idle", idle.wait)

    async def work(trace):
        started.append(trace)
        await idle.wait()

    results = streaming.stream([trace()] * 600, work, ordered=True)
    first = asyncio.ensure_future(anext(results))
    await asyncio.sleep(0.5)
    assert len(started) <= streaming._PLENTY
    idle.set()
    assert len([await first, *[result async for result in results]]) == 600

import itertools
import json

import pytest

from agentlocate import AgentLocateError, Locator
from tests.runs import trace, traces, write
from tests.server import HANG, blame_by_hash


async def test_both_forms_work_inside_a_running_loop(server):
    locator = Locator([server.judge()])
    awaited = [result.ranking async for result in locator.aattribute(traces(3))]
    blocking = [result.ranking for result in Locator([server.judge()], store="other").attribute(traces(3))]
    assert awaited == blocking and len(server.calls) == 6


def test_paths_messages_and_traces_are_all_input():
    messages = [{"role": "user", "content": "Add 2 and 2."}, {"role": "assistant", "content": "It is 5."}]
    counts = [
        len(list(Locator().attribute(runs)))
        for runs in (write(traces(2)), messages, trace(), iter(traces(3)), [])
    ]
    assert counts == [2, 1, 1, 3, 0]


@pytest.mark.parametrize(("ordered", "first"), [(True, "run-0"), (False, "run-1")])
def test_results_come_in_order_or_as_they_finish(server, ordered, first):
    server.script = lambda call: HANG if "Task 0" in call.user else blame_by_hash(call)
    locator = Locator([server.judge(timeout_s=1 if ordered else 60, retries=0)])
    assert next(locator.attribute(traces(2), ordered=ordered)).trace == first


def test_an_endless_input_is_read_only_so_far_ahead():
    numbers = itertools.count()
    results = Locator().attribute(trace(number, steps=2) for number in numbers)
    assert [result.trace for result in itertools.islice(results, 3)] == ["run-0", "run-1", "run-2"]
    results.close()
    assert next(numbers) < 2500


def test_bad_input_is_raised_after_the_traces_before_it():
    results = Locator().attribute(iter([trace(), {"what": "is this"}]))
    assert next(results).trace == "run-0"
    with pytest.raises(AgentLocateError):
        next(results)


def test_successful_runs_are_skipped_and_counted():
    runs = [trace(0, outcome="succeeded"), trace(1, outcome="failed"), trace(2)]
    locator = Locator()
    assert [(r.trace, r.failure_assumed) for r in locator.attribute(runs)] == [
        ("run-1", False),
        ("run-2", True),
    ]
    assert (locator.summary.traces, locator.summary.skipped) == (2, 1)
    own = Locator(failed=lambda run: {"run-0": True, "run-2": False}.get(run.id))
    assert [result.trace for result in own.attribute(runs)] == ["run-0", "run-1"]


def test_a_model_can_be_asked_whether_a_run_failed(server):
    def script(call):
        if "probability that it failed" in call.prompt:
            return json.dumps({"failed": 0.05 if "Task 0" in call.user else 0.6})
        return blame_by_hash(call)

    server.script = script
    locator = Locator([server.judge()], check_outcome=True)
    assert [result.trace for result in locator.attribute(traces(2))] == ["run-1"]
    assert (locator.summary.skipped, locator.summary.spent.calls, len(server.calls)) == (1, 3, 3)


def test_an_unanswered_trace_has_no_top_step(server):
    server.script = lambda call: "no idea"
    (result,) = Locator([server.judge()]).attribute(trace())
    with pytest.raises(AgentLocateError, match="no idea"):
        _ = result.top

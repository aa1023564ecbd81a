"""Nothing is paid for twice, or beyond a cap."""

import asyncio
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from agentlocate import Budget, HeuristicJudge, Label, Locator, Member, Usage, Verdict, calibrate, fuse
from agentlocate.engine.store import Store
from agentlocate.engine.store.store import PaidReply
from agentlocate.engine.summary import RunSummary
from agentlocate.engine.writing import Writer
from agentlocate.llm.budget import OUTPUT_ALLOWANCE
from agentlocate.llm.route import resolve
from agentlocate.llm.types import Endpoint, Message, Reply, Request
from agentlocate.pool import pool_of_models
from tests.runs import COMMAND, command, rankings, trace, traces, write
from tests.server import HANG, blame_by_hash


def test_the_order_of_the_models_changes_no_call_and_keeps_the_calibration(server):
    runs = traces(30, label=Label(step=2), system="shop")
    first, swapped = (Locator(pool_of_models(order, base_url=server.url)) for order in ("ab", "ba"))
    calibration = calibrate(first.judge(runs))
    assert all(fuse(case, calibration).calibrated for case in swapped.judge(runs))
    assert len(server.calls) == 60


def test_two_processes_on_one_store_share_the_calls(server):
    server.delay = 1
    arguments = ["attribute", write(traces(40)), *server.flags(), "--json"]
    with ThreadPoolExecutor() as threads:
        one, other = threads.map(lambda _: command(*arguments), range(2))
    assert len(server.calls) == 40
    assert rankings(one.stdout) == rankings(other.stdout) and len(rankings(one.stdout)) == 40
    assert not list(Path(".agentlocate").glob("*-run-*"))


def test_a_run_takes_over_the_calls_of_a_process_that_is_killed(server):
    server.script = lambda call: HANG
    with subprocess.Popen([*COMMAND, "attribute", write(traces(1)), *server.flags("openai/a")]) as first:
        while not server.calls:
            time.sleep(0.02)
        server.script = blame_by_hash
        with ThreadPoolExecutor() as threads:
            second = threads.submit(list, Locator([server.judge()]).attribute(traces(1)))
            time.sleep(0.3)
            waited = len(server.calls) == 1
            first.kill()
            assert second.result(timeout=30)[0].ranking and waited


def test_a_claim_is_one_runs_until_it_is_released():
    store = Store()
    store.open()
    one, other = store.claims(), store.claims()
    assert one.exchange([], ["key", "key"]) == [True, True]
    assert other.exchange(["key"], ["key", "another"]) == [False, True]
    one.exchange(["key"], [])
    assert other.exchange([], ["key"]) + one.exchange([], ["key"]) == [True, False]
    other.close()
    assert one.exchange([], ["key"]) == [True]


async def test_a_cancelled_call_keeps_its_reply_and_holds_no_claim():
    store = Store()
    writer = Writer(store, on_lost=pytest.fail)
    writer.keep(PaidReply("paid", "run", "judge", Reply(text="yes", usage=Usage()))).cancel()
    writer.claim("unsent").cancel()
    assert await writer.claim("live")
    assert [reply.text for reply in Store().replies("paid")] == ["yes"]
    assert store.claims().exchange([], ["unsent", "live"]) == [True, False]


def test_a_budget_lasts_as_long_as_its_locator(server):
    locator = Locator([server.judge()], budget=Budget(tokens=3000))
    answered = [result.error is None for run in traces(20) for result in locator.attribute(run)]
    assert answered[0] and not answered[-1]
    assert server.billed["input"] + server.billed["output"] <= 3000


def test_a_call_that_is_sent_and_then_abandoned_counts_against_the_budget(server):
    server.script = lambda call: blame_by_hash(call) if "Task 0" in call.user else HANG
    locator = Locator([server.judge(concurrency=1)], budget=Budget(tokens=100_000))
    results = locator.attribute(traces(10))
    next(results)
    while len(server.calls) < 2:
        time.sleep(0.01)
    results.close()
    # A reply's full length for a call that was begun, and nothing for those that were still queued.
    assert OUTPUT_ALLOWANCE < 100_000 - locator.spending.left.tokens < 4 * OUTPUT_ALLOWANCE


async def test_a_budget_holds_across_calls_that_overlap_on_two_loops(server):
    server.delay = 0.02
    locator, runs = Locator([server.judge()], budget=Budget(tokens=12_000)), traces(80)

    async def here():
        return [result async for result in locator.aattribute(runs[:40])]

    results = await asyncio.gather(here(), asyncio.to_thread(list, locator.attribute(runs[40:])))
    assert list(map(len, results)) == [40, 40]
    assert 6000 < server.billed["input"] + server.billed["output"] <= 12_000


class Custom:
    name, fingerprint = "custom", "1"

    def __init__(self, **traits):
        self.asked = 0
        vars(self).update(traits)

    async def judge(self, trace, context):
        self.asked += 1
        return Verdict(trace=trace.id, judge=self.name, step=1)


def test_a_dry_run_runs_no_custom_judge_and_names_it(server):
    custom = Custom()
    plan = Locator([custom, HeuristicJudge(), Member(server.judge(), stage=1)]).plan(traces(3))
    assert (custom.asked, plan.uncounted, plan.usage.calls, server.calls) == (0, ["custom"], 3, [])


@pytest.mark.parametrize("trait", ["free", "stored"])
def test_a_dry_run_includes_a_judge_that_says_it_is_safe_to_run(trait):
    custom = Custom(**{trait: True})
    assert (Locator([custom]).plan(trace()).uncounted, custom.asked) == ([], 1)


def test_a_request_keeps_its_released_key_until_a_newer_field_is_set():
    @dataclass(frozen=True, slots=True)
    class Wider(Request):
        newer: str | None = None

    route = resolve(Endpoint(name="a", model="openai/a", base_url="http://127.0.0.1:1/v1"))
    asked = {"messages": (Message("user", "Hello"),), "schema": {"type": "object"}, "choices": (1, 2)}
    released = "60cfd6f75a7e98d58e44f08a335f6622d0290697"  # as 0.1.0 computed it
    assert route.request_key(Request(**asked)) == route.request_key(Wider(**asked)) == released
    assert route.request_key(Wider(**asked, newer="set")) != released


def test_the_accounts_of_many_verdicts_add_up_and_can_be_read_back():
    summary, usage = RunSummary(), Usage(calls=1, input_tokens=3, cost_usd=0.5)
    for number in range(1000):
        summary.add_verdict(
            Verdict(trace="a", judge="a", usage=usage, spent=usage if number % 2 else Usage.free())
        )
    for each in summary, RunSummary.model_validate_json(summary.model_dump_json()):
        assert (each.usage.calls, each.usage.total_tokens, each.spent.cost_usd) == (1000, 3000, 250)

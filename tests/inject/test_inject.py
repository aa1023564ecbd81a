import json
import os
from collections import Counter

import pytest
from hypothesis import given

from agentlocate.bundled import bundled
from agentlocate.errors import InputError
from agentlocate.inject import KINDS, inject
from agentlocate.model import Trace
from agentlocate.readers import load_traces
from benchmarks.injected import suite
from tests.evidence.scripts import traces
from tests.runs import command

GOOD_FOLDER = bundled("examples") / "good"
GOOD = {trace.id: trace for trace in load_traces(GOOD_FOLDER)}
SUITE = suite()


def test_the_suite_has_every_kind_and_domain():
    assert len({failure.id for failure in SUITE}) == len({failure.digest for failure in SUITE}) == 150
    assert {failure.label.reason.partition(":")[0] for failure in SUITE} == set(KINDS)
    assert len({failure.system for failure in SUITE}) == 4


def test_a_failure_is_labelled_marked_and_tied_to_its_task():
    for failure in SUITE:
        source, culprit = GOOD[failure.id.partition("~")[0]], failure.steps[failure.label.step]
        assert (failure.synthetic, failure.outcome, failure.split_key) == (True, "failed", source.split_key)
        assert (culprit.kind, culprit.agent) == ("agent", failure.label.agent)
        assert failure.digest != source.digest


def test_neither_place_nor_flags_give_the_step_away():
    for places in (Counter(f.label.step for f in SUITE), Counter(len(f.steps) - f.label.step for f in SUITE)):
        assert max(places.values()) < len(SUITE) / 4
    assert not any(step.error or step.source for failure in SUITE for step in failure.steps)


def test_a_run_yields_the_same_whatever_it_comes_with():
    runs = list(GOOD.values())[::5]
    together = inject(runs, seed=3)
    assert together == inject(reversed(runs), seed=3) != inject(runs, seed=4)
    assert all(failure in together for failure in inject(runs[:1], seed=3))


@given(traces)
def test_any_run_is_left_as_it_was_and_any_failure_differs_from_it(trace):
    before = trace.model_copy(deep=True)
    made = inject([trace], per_trace=9)
    assert trace == before
    assert all(f.digest != trace.digest and f.steps[f.label.step].kind == "agent" for f in made)


def test_an_unknown_kind_is_named():
    with pytest.raises(InputError, match=r'"typo" is not a kind.*early-stop'):
        inject([], kinds=["typo"])


def test_the_command_gives_the_same_bytes_in_any_process_and_order():
    files = sorted(GOOD_FOLDER.iterdir())
    one = command("inject", *files, "--seed", 7, env={**os.environ, "PYTHONHASHSEED": "1"})
    other = command("inject", *files[::-1], "--seed", 7, env={**os.environ, "PYTHONHASHSEED": "2"})
    assert one.returncode == 0 and one.stdout == other.stdout
    assert len([Trace.model_validate_json(line) for line in one.stdout.splitlines()]) > 140


def test_the_command_reads_other_formats():
    call = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": '{"amount": 145}'}}
    messages = [
        {"role": "user", "content": "Pay the invoice of $145."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Paid 145."},
        {"role": "assistant", "content": "I paid $145."},
    ]
    done = command("inject", "-", "--kind", "wrong-argument", input=json.dumps(messages))
    failure = Trace.model_validate_json(done.stdout)
    assert failure.label.step == 1 and not any("145" in step.text for step in failure.steps[1:])


def test_runs_that_failed_are_skipped_with_a_message():
    done = command("inject", bundled("examples") / "failures")
    assert (done.returncode, done.stdout) == (2, "")
    assert "refund: skipped: it is known to have failed" in done.stderr

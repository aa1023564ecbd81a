import runpy

import pytest
from hypothesis import given

from agentlocate.bundled import bundled
from agentlocate.judges.heuristic import HeuristicJudge
from agentlocate.readers import load_labels, load_traces
from benchmarks.builtin import held_aside, hits
from tests.evidence.scripts import run, traces


@pytest.mark.parametrize(
    "trace", list(load_traces(bundled("examples") / "failures")), ids=lambda trace: trace.id
)
def test_each_example_is_attributed_and_explained(trace):
    verdict = HeuristicJudge().verdict(trace)
    label = trace.label or load_labels(bundled("examples") / "labels.csv")[trace.id]
    assert verdict.pick == label.step
    assert verdict.finding(verdict.pick).fix
    assert (verdict.model, verdict.usage.cost_usd) == ("heuristic", 0)


def test_without_a_sign_it_says_that_it_guesses():
    verdict = HeuristicJudge().verdict(run("Say hello.", *["a: Hello there.", "b: Hello to you."] * 3))
    assert max(verdict.scores.values()) < 0.25
    assert "guess" in verdict.findings[0].reason


@given(traces)
def test_any_trace_gets_a_distribution_and_cites_only_its_steps(trace):
    verdict = HeuristicJudge().verdict(trace)
    assert list(verdict.scores) == list(range(len(trace.steps)))
    assert sum(verdict.scores.values()) == pytest.approx(1)
    assert verdict.findings[0].step == verdict.pick
    assert all(step in verdict.scores for finding in verdict.findings for step in finding.evidence)


def test_it_beats_the_baselines_on_tasks_that_were_held_aside(data):
    rows = [hits(trace) for trace in load_traces(data / "who-and-when") if held_aside(trace)]
    step, _, _, random_step, _, last_step, _ = map(sum, zip(*rows, strict=True))
    assert step > 2 * max(random_step, last_step)


@pytest.mark.parametrize(
    ("script", "said"), [("custom_judge", "refund: step 5"), ("bulk_attribution", "billing")]
)
def test_the_example_scripts_run(script, said, capsys):
    runpy.run_path(str(bundled("examples") / f"{script}.py"))
    assert said in capsys.readouterr().out

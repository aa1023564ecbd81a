"""The built-in judge's accuracy on public failures, beside a random step and the last step.

python -m benchmarks.builtin DATA
"""

import argparse
import hashlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from agentlocate.evaluation.bootstrap import Bootstrap
from agentlocate.judges.heuristic import HeuristicJudge
from agentlocate.model import Trace
from agentlocate.readers import load_traces

COLUMNS = "Runs | n | Step | Agent | Stated | Random step | Random agent | Last step | Last agent"


def held_aside(trace: Trace) -> bool:
    """The half of Who&When's tasks that was not looked at while the rules were written."""
    return hashlib.sha256(trace.split_key.encode()).digest()[0] % 2 == 1


def hits(trace: Trace) -> list[float]:
    """One run's part in each column. The agent that a guess names is the speaker of its step."""
    assert trace.label is not None and trace.label.step is not None
    verdict = HeuristicJudge().verdict(trace.model_copy(update={"label": None, "expected": None}))
    pick, last = verdict.pick, len(trace.steps) - 1
    assert pick is not None
    culprit = trace.label.agent or trace.steps[trace.label.step].agent
    by_culprit = [step.agent == culprit for step in trace.steps]
    return [
        pick == trace.label.step,
        by_culprit[pick],
        verdict.scores[pick],
        1 / len(trace.steps),
        sum(by_culprit) / len(trace.steps),
        last == trace.label.step,
        by_culprit[last],
    ]


def print_table(suites: Mapping[str, Sequence[Trace]]) -> None:
    """In Markdown, with 95% intervals from resampling tasks."""
    print(f"| {COLUMNS} |\n{'| --- ' * (COLUMNS.count('|') + 1)}|")
    for name, traces in suites.items():
        step, agent, *others = np.array([hits(trace) for trace in traces], dtype=float).T
        bootstrap = Bootstrap(np.unique([trace.split_key for trace in traces], return_inverse=True)[1])
        shares = [
            f"{s.value:.0%} ({s.low * 100:.0f}-{s.high * 100:.0f})"
            for s in map(bootstrap.share, (step, agent))
        ]
        means = [f"{column.mean():.0%}" for column in others]
        print(f"| {' | '.join([name, str(len(traces)), *shares, *means])} |")


def print_speed(traces: Sequence[Trace]) -> None:
    """CPU time, at the usual size and far above it."""
    steps = [step for trace in traces for step in trace.steps]
    page = steps[0].model_copy(update={"content": " ".join(step.text for step in steps)[:5_000_000]})
    jobs = {
        "a run": traces,
        "500 of their steps as one run": [Trace(steps=steps[-500:])],
        "all their steps as one run": [Trace(steps=steps)],
        "all their text as one step": [Trace(steps=[page])],
    }
    for name, runs in jobs.items():
        start = time.process_time()
        for run in runs:
            HeuristicJudge().verdict(run)
        seconds = (time.process_time() - start) / len(runs)
        size = sum(len(step.text) for run in runs for step in run.steps) / len(runs)
        print(f"{name}: {size / 1000:,.0f} kB, {seconds * 1000:,.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds who-and-when and tau-retail")
    data = parser.parse_args().data
    runs = list(load_traces(data / "who-and-when"))
    unseen = list(filter(held_aside, runs))
    # These share one task text, although each customer wants something else.
    retail = [
        run.model_copy(update={"group": run.id}) for run in load_traces(data / "tau-retail" / "traces.jsonl")
    ]
    print_table(
        {
            "Who&When, held-aside half": unseen,
            **{
                f"of those, {system}": [trace for trace in unseen if trace.system == system]
                for system in ("algorithm-generated", "hand-crafted")
            },
            "tau-retail": retail,
            "Who&When, development half": [trace for trace in runs if not held_aside(trace)],
            "Who&When, all": runs,
        }
    )
    print_speed(runs)


if __name__ == "__main__":
    main()

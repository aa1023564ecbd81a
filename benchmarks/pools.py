"""Counts the bundled pools' tokens, and replays the model-labelled replies to their requests.

python -m benchmarks.pools DATA
"""

import tempfile
from pathlib import Path

import numpy as np

from agentlocate import Case, HeuristicJudge, Locator, Trace, evaluate, fuse, load_traces
from agentlocate.bundled import bundled
from agentlocate.cli.figures import number, percent
from agentlocate.evaluation.bootstrap import Bootstrap
from agentlocate.judges.blinding import blind
from benchmarks.accuracy import points
from benchmarks.builtin import held_aside
from benchmarks.recorded import data_folder, print_header, print_row, replay

VERDICTS = Path(__file__).parent / "verdicts"
POOLS = {"all-at-once": ["all-at-once"], "economy": ["survey"], "accurate": ["survey", "hinted", "verifier"]}
TRIALS = {
    "the standard survey": ["survey"],
    "without the instruction to prefer the root to its symptom": ["without root first"],
    "with `hints`": ["hints"],
    "with a verifier below 0.6": ["survey", "verifier"],
    "with the three nearest labelled runs of other tasks": ["examples"],
}


def tokens(traces: list[Trace]) -> None:
    with tempfile.TemporaryDirectory() as empty:
        usage = {
            path.stem: Locator.from_config(path, ["openai/model"], store=empty).plan(traces).usage
            for path in bundled("configs").glob("*.toml")
        }
    print_header("Pool", "Calls a trace", "Input tokens a trace", "Against `all-at-once`")
    for name, used in sorted(usage.items(), key=lambda item: item[1].input_tokens):
        ratio = used.input_tokens / usage["all-at-once"].input_tokens
        print_row(
            f"`{name}`",
            f"{used.calls / len(traces):.1f}",
            f"{used.input_tokens // len(traces):,}",
            f"{ratio:.2f}",
        )


def uncalibrated(title: str, pools: dict[str, list[Case]]) -> None:
    """Each pool as `attribute` gives it, and its paired lead over the first."""
    print_header(title, "Input tokens", "Step", "Lead over the first row", "Agent")
    first = None
    for name, cases in pools.items():
        tasks = np.unique([case.trace.split_key for case in cases], return_inverse=True)[1]
        steps, agents = np.array([_hits(case) for case in cases], dtype=float).T
        first, bootstrap = steps if first is None else first, Bootstrap(tasks)
        print_row(
            name,
            f"{sum(case.usage.input_tokens for case in cases) // len(cases):,}",
            percent(bootstrap.share(steps)),
            "" if steps is first else points(bootstrap.lead(steps - first)),
            percent(bootstrap.share(agents)),
        )


def calibrated(pools: dict[str, list[Case]]) -> None:
    print_header(
        "Calibrated", "Step", "Agent", "Log loss", "Stated", "Step, algorithm-generated", "Step, hand-crafted"
    )
    for name, cases in pools.items():
        result = evaluate(cases, repeats=5)
        ours = result.pooled.metrics
        figures = percent(ours.step_accuracy), percent(ours.agent_accuracy), number(ours.log_loss)
        print_row(
            name,
            *figures,
            f"{ours.stated.value:.1%}",
            *(percent(s.metrics.step_accuracy) for s in result.systems),
        )


def _hits(case: Case) -> tuple[bool, bool]:
    result, label = fuse(case), case.trace.label
    assert label and label.step is not None
    agent = label.agent or case.trace.steps[label.step].agent
    return result.top.step == label.step, result.agents[0].agent.casefold() == agent.casefold()


def main() -> None:
    data = data_folder(__doc__)
    traces = list(load_traces(data / "who-and-when"))
    tokens(traces)
    pools = {
        f"`{name}`": replay(traces, VERDICTS / "pools-who-and-when.jsonl", judges)
        for name, judges in POOLS.items()
    }
    uncalibrated("Who&When", pools)
    uncalibrated(
        "Held-aside tasks", {name: [c for c in cases if held_aside(c.trace)] for name, cases in pools.items()}
    )
    rules = HeuristicJudge()
    both = [Case(trace, [*verdicts, rules.verdict(blind(trace))]) for trace, verdicts in pools["`economy`"]]
    calibrated({**pools, "`economy` and the built-in judge": both})
    tried = [trace for trace in traces if not held_aside(trace)]
    uncalibrated(
        "Trial",
        {
            name: replay(tried, VERDICTS / "trials-who-and-when.jsonl", judges)
            for name, judges in TRIALS.items()
        },
    )
    if (data / "tau-retail").is_dir():
        traces = list(load_traces(data / "tau-retail" / "traces.jsonl"))
        uncalibrated(
            "tau-retail",
            {
                f"`{name}`": replay(traces, VERDICTS / "pools-tau-retail.jsonl", POOLS[name])
                for name in ("all-at-once", "economy")
            },
        )


if __name__ == "__main__":
    main()

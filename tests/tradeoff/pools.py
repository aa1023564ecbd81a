"""Simulated judges of known skill and price. They prove the arithmetic, and say nothing about accuracy."""

import random
from pathlib import Path

from agentlocate import Case, Label, Usage, Verdict
from tests.runs import trace, write

STEPS = 8


def labelled(count, seed=0, **fields):
    rng = random.Random(seed)
    return [trace(n, STEPS, label=Label(step=rng.randrange(STEPS)), **fields) for n in range(count)]


def verdict(run, judge, skill, tokens=None, seed=0):
    """It is right more often when it is sure."""
    rng = random.Random(f"{run.id} {judge} {seed}")
    right = rng.random() < skill
    step = run.label.step if right else rng.randrange(STEPS)
    confidence = round(rng.uniform(0.6, 1) if right else rng.uniform(0.1, 0.65), 2)
    usage = Usage(total_tokens=tokens, cost_usd=tokens / 1e6, latency_s=tokens / 1000) if tokens else Usage()
    return Verdict(trace=run.id, judge=judge, step=step, confidence=confidence, usage=usage)


def judged(runs, seed=0, **judges):
    """Each judge is given as its skill and its tokens."""
    return [Case(run, [verdict(run, name, *how, seed=seed) for name, how in judges.items()]) for run in runs]


def save(cases):
    """The arguments that name these cases."""
    lines = [v.model_dump_json(exclude_defaults=True) + "\n" for case in cases for v in case.verdicts]
    Path("verdicts.jsonl").write_text("".join(lines))
    return [write([case.trace for case in cases]), "--verdicts", "verdicts.jsonl"]

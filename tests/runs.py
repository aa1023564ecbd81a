"""Small traces, and ways to run the command on them."""

import json
import subprocess
import sys
from pathlib import Path

from agentlocate import Step, Trace

COMMAND = [sys.executable, "-m", "agentlocate"]


def trace(number=0, steps=6, **fields):
    agents = ("planner", "worker", "checker")
    made = [Step(agent=agents[i % 3], content=f"Run {number} says thing {i}.") for i in range(steps)]
    return Trace(**{"id": f"run-{number}", "task": f"Task {number}", "steps": made, **fields})


def traces(count, **fields):
    return [trace(number, **fields) for number in range(count)]


def write(runs, name="runs.jsonl"):
    Path(name).write_text("".join(run.model_dump_json(exclude_defaults=True) + "\n" for run in runs))
    return name


def command(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def rankings(output):
    return {row["trace"]: row["ranking"] for row in map(json.loads, output.splitlines())}

"""A suite of 150 failures injected into the bundled good runs, and the built-in judge's accuracy on it.

python -m benchmarks.injected [--seed 0] [-o suite.jsonl]
"""

import argparse
from pathlib import Path
from random import Random

from agentlocate.bundled import bundled
from agentlocate.files import replacing
from agentlocate.inject import KINDS, inject
from agentlocate.model import Trace
from agentlocate.readers import dump_trace, load_traces
from benchmarks.builtin import print_table

SIZE = 150


def suite(seed: int = 0) -> list[Trace]:
    """Drawn from up to four failures a run, since some runs allow fewer than three."""
    failures = inject(load_traces(bundled("examples") / "good"), seed, per_trace=4)
    return sorted(Random(seed).sample(failures, SIZE), key=lambda failure: failure.id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, help="write the suite here, to try a pool on it")
    arguments = parser.parse_args()
    failures = suite(arguments.seed)
    if arguments.output:
        with replacing(arguments.output) as file:
            file.writelines(map(dump_trace, failures))
    by_kind = {
        kind: [f for f in failures if f.label and str(f.label.reason).startswith(kind)] for kind in KINDS
    }
    print_table({"all (synthetic)": failures, **by_kind})


if __name__ == "__main__":
    main()

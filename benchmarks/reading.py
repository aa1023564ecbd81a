"""Times the readers on real traces repeated to size, and measures the memory that a 1 GB file takes.

python -m benchmarks.reading DATA [--megabytes 20] [--large 1000]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import orjson

from agentlocate.readers import dump_trace, load_traces

Copy = Callable[[int], bytes]

OTLP = (
    "otel_genai/openai_agents_two_traces.jsonl",
    "otel_genai/google_adk_transfer.jsonl",
    "otel_legacy/strands_span_events.jsonl",
    "otel_legacy/openllmetry_langgraph_prompt_n.jsonl",
    "openinference/langchain_subagents_otlp.jsonl",
)


def native(*paths: Path) -> Copy:
    """The traces in native JSON Lines, with new ids in each copy."""
    lines = b"".join(dump_trace(trace) for trace in load_traces(*paths))
    return lambda number: lines.replace(b'{"id":"', b'{"id":"%d/' % number)


def otlp(path: Path) -> Copy:
    """The export without optional spaces, with new trace ids in each copy."""
    lines = b"".join(orjson.dumps(orjson.loads(line)) + b"\n" for line in path.read_bytes().splitlines())
    return lambda number: re.sub(rb'"traceId":".{8}', b'"traceId":"%08x' % number, lines)


def write(path: Path, copy: Copy, megabytes: int) -> float:
    """Fills the file, and returns its size in MB."""
    with path.open("wb") as file:
        copies = map(copy, count())
        while file.tell() < megabytes * 1e6:
            file.write(next(copies))
        return file.tell() / 1e6


def read_seconds(path: Path) -> float:
    """The processor time that `load_traces` takes."""
    start = time.process_time()
    for _ in load_traces(path):
        pass
    return time.process_time() - start


def convert(path: Path) -> tuple[float, float]:
    """The processor seconds and the peak MB of `agentlocate convert`, start-up included."""
    command = [sys.executable, "-c", "from agentlocate.cli import main; main()", "convert", str(path)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"convert failed on {path}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with who-and-when/, tau-retail/ and exports/")
    parser.add_argument("--megabytes", type=int, default=20, help="the size of each timed file")
    parser.add_argument("--large", type=int, default=1000, help="the size in MB of the file for memory")
    arguments = parser.parse_args()
    data, exports = arguments.data, arguments.data / "exports"
    inputs: dict[str, Callable[[], Copy]] = {
        "native, Who&When": partial(native, data / "who-and-when"),
        "native, tau-retail": partial(native, data / "tau-retail" / "traces.jsonl"),
        "native, one-line steps": partial(native, exports / "langchain", exports / "autogen"),
        **{f"OTLP, {name}": partial(otlp, exports / name) for name in OTLP},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "traces.jsonl")
        # First, because a child's peak counts the memory that this process had when it was started.
        for name in "native, tau-retail", f"OTLP, {OTLP[0]}":
            size = write(path, inputs[name](), arguments.large)
            seconds, peak = convert(path)
            print(
                f"convert, {size:.0f} MB of {name}: {size / seconds:.0f} MB/s, peak {peak:.0f} MB", flush=True
            )
        for name, make in inputs.items():
            size = write(path, make(), arguments.megabytes)
            print(f"{name}: {size / min(read_seconds(path) for _ in range(3)):.0f} MB/s", flush=True)


if __name__ == "__main__":
    main()

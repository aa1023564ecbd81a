"""The inputs, server and stopwatch of the speed benchmark."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import orjson
import tomli_w

HERE = Path(__file__).parent
COMMAND = str(Path(sys.executable).with_name("agentlocate"))
_WORDS = "the order total of customer was checked and then sent to billing with a refund for each late item"


class Timing(NamedTuple):
    """A whole process, from start-up to exit."""

    seconds: float
    cpu: float
    megabytes: float


def timed(*command: object, cwd: Path | None = None) -> Timing:
    """Raises if the command fails, since a failure can be very fast."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=said, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            raise SystemExit(f"{command} failed:\n{said.read().decode()[-2000:]}")
    return Timing(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


@contextmanager
def server(delay: float) -> Iterator[str]:
    """The root URL of a server in a process of its own."""
    command = [sys.executable, str(HERE / "server.py"), str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def calls_answered(root: str) -> int:
    with urlopen(f"{root}/calls") as reply:
        return int(reply.read())


def write_traces(path: Path, count: int) -> Path:
    """Distinct traces of 14 steps and 7 KB."""
    dice, words = random.Random(0), _WORDS.split()
    sentences = [f"{' '.join(dice.choices(words, k=14))} A-{dice.randrange(9999)}." for _ in range(5000)]
    with path.open("wb") as file:
        for number in range(count):
            steps = [
                {"agent": f"agent{i % 4}", "content": " ".join(dice.choices(sentences, k=6))}
                for i in range(14)
            ]
            file.write(
                orjson.dumps({"id": f"run-{number}", "task": f"Task {number}", "steps": steps}) + b"\n"
            )
    return path


def write_pool(path: Path, model: str, url: str, judges: int, at_once: int) -> Path:
    """Judges of different perspectives, which share `at_once` calls between them."""
    perspectives = ["counterfactual", "backward", "forward", "self-review"][:judges]
    shared = {"model": model, "base_url": url, "concurrency": at_once // judges}
    path.write_text(
        tomli_w.dumps({"judges": [{"name": p, "perspective": p, **shared} for p in perspectives]})
    )
    return path

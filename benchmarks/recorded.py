"""The labelled runs and recorded verdicts that the calibration benchmarks replay."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from agentlocate.model import Case, Trace, Verdict
from agentlocate.readers import load_traces, load_verdicts

MODEL_LABELLED = Path(__file__).parent / "verdicts" / "who-and-when-model-labelled.jsonl"
SMALL_MODELS = ("llama-3.1-8b", "qwen2.5-7b")


def data_folder(description: str | None) -> Path:
    """The one argument of these benchmarks."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds who-and-when/")
    data: Path = parser.parse_args().data
    if not (data / "who-and-when").is_dir():
        parser.error(f"{data} has no who-and-when folder. Run: python -m benchmarks.download {data}")
    return data


def replay(traces: list[Trace], path: Path, judges: Collection[str] | None = None) -> list[Case]:
    """The traces with their verdicts from a file."""
    verdicts: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in load_verdicts(path):
        if judges is None or verdict.judge in judges:
            verdicts[verdict.trace].append(verdict)
    return [Case(trace, verdicts[trace.id]) for trace in traces]


def pools(data: Path) -> Iterator[tuple[str, list[Case]]]:
    """Who&When before each recorded pool that is at hand."""
    traces = list(load_traces(data / "who-and-when"))
    for name, path, judges in (
        ("two small models", data / "verdicts" / "families.jsonl", SMALL_MODELS),
        ("families", data / "verdicts" / "families.jsonl", None),
        ("methods", data / "verdicts" / "methods.jsonl", None),
        ("model-labelled", MODEL_LABELLED, None),
    ):
        if path.exists():
            yield name, replay(traces, path, judges)
        else:
            print(f"Skipped {name}: there is no {path}.", file=sys.stderr)


def tau_retail(data: Path) -> Iterator[tuple[str, list[Case]]]:
    """Likewise tau-retail."""
    folder = data / "tau-retail"
    if folder.is_dir():
        traces = list(load_traces(folder / "traces.jsonl"))
        yield "tau-retail", replay(traces, folder / "model-labelled.jsonl")
    else:
        print(f"Skipped tau-retail: there is no {folder}.", file=sys.stderr)


def print_header(*titles: str) -> None:
    """The head of a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    """One row of a Markdown table."""
    print("|", " | ".join(" ".join(str(cell).split()) for cell in cells), "|", flush=True)

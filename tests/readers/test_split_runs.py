"""Runs that are spread over several files, or over several snapshots."""

import json
import random

import pytest

from agentlocate.readers import load_traces, to_traces
from agentlocate.readers.spans import otlp
from tests.readers.helpers import native, outline, read, write
from tests.readers.test_spans import ASKED, LOGGED, span


def run(tag, at=0):
    """A root and two replies, with the ids that every other run has."""
    return [
        span("1", None, f"clerk_{tag}", "AGENT", at, at + 9),
        span("2", "1", "llm", "LLM", at + 1, at + 2, ASKED, f"{tag}1"),
        span("3", "1", "llm", "LLM", at + 3, at + 4, ASKED, f"{tag}2"),
    ]


def scatter(prefix, spans):
    return [write(f"{prefix}{number}.json", each) for number, each in enumerate(reversed(spans))]


def replies(*paths):
    return sorted([line for line in outline(trace) if line[0] == "a"] for trace in load_traces(*paths))


def whole(*tags):
    return [[f"agent clerk_{tag}: {tag}1", f"agent clerk_{tag}: {tag}2"] for tag in tags]


def test_a_trace_in_several_files_is_one_run():
    paths = scatter("runs/", run("x"))
    assert list(load_traces("runs")) == list(load_traces(*reversed(paths))) == to_traces(run("x"))


def test_a_trace_whose_root_was_never_written_is_one_run():
    scatter("runs/", run("x")[1:])
    assert list(load_traces("runs")) == to_traces(run("x")[1:])


def test_the_same_export_twice_is_two_runs_whether_split_or_not():
    scatter("runs/a", run("x"))
    scatter("runs/b", run("x"))
    write("runs/c.json", run("x"))
    assert replies("runs") == whole("x", "x", "x")


@pytest.mark.parametrize(("prefix", "at"), [("runs/y", 100), ("runs/y/", 0)])
def test_split_runs_with_the_same_ids_are_told_apart_by_time_or_folder(prefix, at):
    paths = scatter("runs/x", run("x")) + scatter(prefix, run("y", at))
    for seed in range(10):
        assert replies(*random.Random(seed).sample(paths, 6)) == whole("x", "y")


def test_a_part_that_fits_two_runs_equally_joins_neither():
    for tag in "xy":
        write(f"runs/{tag}-root.json", run(tag)[:2])
        write(f"runs/{tag}-rest.json", run(tag)[2:])
    assert [len(lines) for lines in replies("runs")] == [1, 1, 1, 1]


def test_a_run_does_not_take_the_spans_of_one_that_lost_its_root():
    write("runs/a.json", run("y", 100)[1:])
    scatter("runs/x", run("x"))
    assert replies("runs") == [["agent assistant: y1", "agent assistant: y2"], *whole("x")]


def test_two_roots_are_two_runs():
    for id in "12":
        write(f"runs/{id}.json", span(id, None, "llm", "LLM", 0, 1, ASKED, id))
    assert replies("runs") == [["agent assistant: 1"], ["agent assistant: 2"]]


def test_errors_name_the_file_that_has_them():
    root, first, second = run("x")
    write("runs/a.jsonl", first, "{", {**second, "start_time": "yesterday"})
    write("runs/b.json", root)
    write("runs/http.json", span("1", None, "GET /", None, 0, 1, trace="other"))
    write("runs/native.json", native("n"))
    traces, errors = read("runs")
    assert [trace.id for trace in traces] == ["n", "t"]
    assert [error.partition(":")[0] for error in errors] == ["runs/a.jsonl", "runs/a.jsonl", "runs/http.json"]


def test_an_error_of_a_whole_trace_names_all_its_files():
    write("a.json", run("x")[0])
    write("b.json", [span(str(n + 1), str(n), "clerk", "AGENT", n, n) for n in range(1, 600)])
    assert read("a.json", "b.json")[1][0].startswith('a.json: trace "t", which continues in b.json: ')


def test_log_records_go_to_their_own_run():
    spans, logs = LOGGED.read_text().splitlines()
    for tag in "xy":
        write(f"runs/{tag}/spans.json", spans)
        write(f"runs/{tag}/logs.json", logs.replace("T-5560", f"T-{tag}"))
    x, y = load_traces("runs")
    assert x.steps != y.steps
    assert [x.steps, y.steps] == [next(load_traces(f"runs/{tag}")).steps for tag in "xy"]


@pytest.mark.parametrize("lost", [None, "timeUnixNano"])
def test_log_records_are_ordered_by_their_times(lost):
    spans, logs = map(json.loads, LOGGED.read_text().splitlines())
    records = [{key: value for key, value in raw.items() if key != lost} for raw in otlp.log_records(logs)]
    random.Random(0).shuffle(records)
    for number in range(3):
        write(
            f"runs/logs{number}.json", {"resourceLogs": [{"scopeLogs": [{"logRecords": records[number::3]}]}]}
        )
    write("runs/spans.json", spans)
    assert list(load_traces("runs")) == list(load_traces(LOGGED))


def thread(*texts, ids=True):
    return [
        {"type": "human" if text[0] == "Q" else "ai", "content": text, "id": text if ids else None}
        for text in texts
    ]


def said(*states):
    traces, _ = read(write("values.jsonl", *states))
    return [" ".join(step.content for step in trace.steps) for trace in traces]


@pytest.mark.parametrize("ids", [True, False])
def test_a_stream_of_values_is_one_run_and_the_next_stream_another(ids):
    states = [{"messages": thread("Q", "A", "B", ids=ids)[:n], "next": n} for n in (1, 1, 2, 2, 3)]
    assert said(*states) == said(states) == ["Q A B"]
    assert said(*states, *states[:3]) == ["Q A B", "Q A"]


def test_a_stream_of_values_may_resume_a_thread_and_forget_messages():
    states = (thread(*texts.split()) for texts in ("Q A Q2", "Q A Q2 B", "Q B", "Q B C"))
    assert said(*({"messages": messages} for messages in states)) == ["Q A Q2 B C"]


def test_a_broken_snapshot_is_named_and_does_not_split_the_run():
    traces, errors = read(write("v.jsonl", {"messages": thread("Q")}, "{", {"messages": thread("Q", "A")}))
    assert ([len(trace.steps) for trace in traces], errors[0][:16]) == ([2], "v.jsonl: line 2:")


@pytest.mark.parametrize(
    "states",
    [
        [{"messages": thread("Q", "A")}, {"messages": thread("Q", "A")}],
        [{"messages": thread("Q", "A")}, {"messages": thread("Q", "A", "Q2", "B")}],
        [{"messages": thread("Q", "A", "Q2", ids=False)}] * 2,
        [{"messages": thread("Q")}, {"messages": thread("Q2", "A")}],
        [{"id": 1, "messages": thread("Q")}, {"id": 2, "messages": thread("Q", "A")}],
        [{"messages": ASKED, "response": answer} for answer in "78"],
    ],
)
def test_lines_that_are_runs_of_their_own_stay_so(states):
    assert said(*states) == said(states[0]) + said(states[1])

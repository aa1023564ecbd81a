import gzip
import io
import json
import os
import sys
import zipfile
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

from agentlocate.errors import InputError
from agentlocate.model import Step, Trace
from agentlocate.readers import decoding, load_traces, registry, to_traces
from tests.readers.helpers import EXPORTS, native, one, read, write


def ids(*paths):
    return [trace.id for trace in load_traces(*paths)]


def zipped(name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, "{}")
    return content.getvalue()


def test_traces_are_named_after_their_file_and_read_in_natural_order():
    for name in ("10.json", "2.json", "One.json"):
        write(f"Runs/{name}", native())
    write("Runs/many.jsonl", native(), native("own"), native())
    assert ids("Runs") == ["runs/2", "runs/10", "runs/many#1", "own", "runs/many#3", "runs/one"]


def test_files_that_would_share_a_name_both_get_a_longer_one():
    write("a/runs/1.json", native())
    write("b/runs/1.json", native())
    assert ids("a", "b", "a/runs/1.json") == ["a/runs/1.json", "b/runs/1.json"]


def test_a_repeated_id_is_renamed_with_a_warning(caplog):
    write("t.jsonl", native("x", "1"), native("x~2", "2"), native("x", "3"), native("x", "4"))
    assert [(t.id, t.steps[0].content) for t in load_traces("t.jsonl")] == [
        ("x", "1"),
        ("x~2", "2"),
        ("x~3", "3"),
        ("x~4", "4"),
    ]
    assert caplog.text.count("Several traces have the id 'x'") == 1


def test_other_files_in_a_folder_are_passed_over_but_broken_traces_are_named(caplog):
    write("runs/good.json", native())
    write("runs/README.md", "# Runs")
    write("runs/notes.txt", "some notes")
    write("runs/labels.jsonl", {"trace": "runs/good", "step": 0})
    write("runs/labels.csv", "trace,step", "runs/good,0")
    write("runs/.agentlocate/x.json", "{")
    Path("runs/plot.png").write_bytes(b"\x89PNG")
    write("runs/cut.json", '{"steps": [')
    traces, errors = read("runs")
    assert [trace.id for trace in traces] == ["runs/good"]
    assert errors == ["runs/cut.json: line 1: is not JSON: it is cut short."]
    assert caplog.messages == [
        "Passed over 5 files without runs: "
        "runs/plot.png, runs/README.md, runs/labels.csv, runs/labels.jsonl, runs/notes.txt."
    ]
    assert "no known format" in read("runs/notes.txt")[1][0]


@pytest.mark.parametrize("place", [0, 1, 2, 3])
@pytest.mark.parametrize(
    "bad", ['{"steps": [{"agent": "a"', "oops", '{"steps": [{"agent": "a"}]}', '{"a": 1}', "7"]
)
def test_one_bad_line_is_named_and_the_others_load(place, bad):
    lines = [native("a"), native("b"), native("c")]
    traces, errors = read(write("t.jsonl", *lines[:place], bad, *lines[place:]))
    assert [trace.id for trace in traces] == ["a", "b", "c"]
    assert len(errors) == 1
    assert errors[0].startswith(f"t.jsonl: line {place + 1}: ")


def test_without_on_error_a_bad_file_raises():
    with pytest.raises(InputError, match=r'7\.json: step 1 has no "content"'):
        list(load_traces(write("7.json", {"steps": [{"agent": "a", "content": ""}, {"agent": "b"}]})))


def test_an_unknown_file_says_what_was_seen_and_what_is_supported():
    (error,) = read(write("x.json", {"colour": "red"}))[1]
    assert "colour" in error
    assert "langsmith" in error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"[]", "an empty list"),
        (b'{"steps": []}', "at least one step"),
        (b"[" * 100_000, "nested too deeply"),
        (gzip.compress(json.dumps(native()).encode())[:-9], "cannot be read"),
        ('{"steps": [{"agent": "é", "content": ""}]}'.encode("cp1252"), "Save the file as UTF-8"),
        (zipped("runs.json"), "is a zip archive. Unpack it"),
        (zipped("xl/workbook.xml"), "Save the sheet as CSV"),
        (zipped("header.json")[:-30], "is a zip archive that cannot be read"),
        (b"\x28\xb5\x2f\xfd\x20", "compressed with zstd"),
        (b"\n\x8f\x03\n\x12\x01\x02\x00\xff", "is a binary file"),
    ],
    ids=range(11),
)
def test_unusable_files_are_named_with_their_cause(content, cause):
    Path("x.json").write_bytes(content)
    traces, errors = read("x.json")
    assert not traces
    assert cause in errors[0]


def test_a_missing_path_and_an_empty_folder_are_named():
    Path("empty").mkdir()
    errors = read("empty", "nowhere.json")[1]
    assert "holds no file" in errors[0]
    assert "No such file" in errors[1]


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CHARS", 1000)
    assert "must be held at once" in read(write("x.json", native(content="x" * 2000)))[1][0]


@pytest.mark.parametrize(
    "encode",
    [
        lambda runs: json.dumps(runs, indent=2).encode("utf-16"),
        lambda runs: "\r\n\r\n".join(map(json.dumps, runs)).encode("utf-8-sig"),
        lambda runs: "\n".join(json.dumps(run, indent=1) for run in runs).encode(),
        lambda runs: "".join(map(json.dumps, runs)).encode(),
        lambda runs: gzip.compress("\n".join(map(json.dumps, runs)).encode()),
        lambda runs: json.dumps([{**run, "loss": float("nan")} for run in runs]).encode(),
    ],
)
def test_the_same_runs_however_they_were_saved(encode, monkeypatch):
    runs = [native("a", "café\u2028☕"), native("b")]
    Path("runs.dat").write_bytes(encode(runs))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encode(runs))))
    assert list(load_traces("runs.dat")) == list(load_traces("-")) == to_traces(runs)


def test_half_an_emoji_does_not_lose_the_run():
    (trace,) = load_traces(write("x.json", native(content="cut \ud83d, whole 😀, literal \\ud83d")))
    assert trace.steps[0].content == "cut \ufffd, whole 😀, literal \\ud83d"


def test_native_fields_as_programs_write_them():
    step = {
        "agent": "a",
        "kind": "Assistant",
        "content": None,
        "tool_calls": [{"name": "f", "arguments": {"x": 1}}],
    }
    trace = one({"id": 7, "group": 3, "expected": 42, "steps": [step], "label": {"step": "0"}})
    assert (trace.id, trace.group, trace.expected, trace.label.step) == ("7", "3", "42", 0)
    assert trace.steps[0].text == 'call f({"x":1})'


def test_encoded_media_in_text_becomes_a_placeholder():
    text = f"see data:image/png;base64,{'QUJD' * 50}= and iVBORw0KGgo{'A' * 900}, then {'ACGT' * 300}"
    assert (
        one(native(content=text)).steps[0].content
        == f"see [image omitted] and [image omitted], then {'ACGT' * 300}"
    )


def test_who_and_when_knows_its_system_from_its_content():
    history = [{"role": "human", "content": "Q"}, {"role": "Orchestrator (-> WebSurfer)", "content": "Go"}]
    trace = one(
        {"history": history, "question": "Q", "ground_truth": "42", "mistake_step": "1", "question_ID": "q"}
    )
    assert (trace.system, trace.group, trace.expected, trace.label.step) == ("hand-crafted", "q", "42", 1)
    assert [(step.agent, step.kind) for step in trace.steps] == [("human", "user"), ("Orchestrator", "agent")]


def test_objects_are_taken_as_they_are():
    class Result:
        def to_input_list(self):
            return [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]

    trace = Trace(id="t", steps=[Step(agent="a", content="b")])
    assert to_traces(trace) == to_traces([trace]) == [trace]
    assert one(Result()).task == "Q"
    with pytest.raises(InputError, match="no known format"):
        to_traces({"a": 1})


def test_format_overrides_recognition():
    assert "cannot be read as atif" in read(EXPORTS / "groupchat_messages.json", format="ATIF")[1][0]
    with pytest.raises(InputError, match="The formats are: native"):
        load_traces(EXPORTS, format="xml")


def test_another_package_adds_a_format_through_an_entry_point(monkeypatch):
    write(
        "diary_format.py",
        "from agentlocate.model import Step, Trace",
        "matches = is_whole = lambda record: 'diary' in record",
        "read = lambda rows, source: [Trace(id='', steps=[Step(agent='me', content=rows[0]['diary'])])]",
    )
    monkeypatch.syspath_prepend(Path.cwd())
    point = EntryPoint("diary", "diary_format", registry.ENTRY_POINT_GROUP)
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [point])
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    (trace,) = load_traces(write("days/1.json", {"diary": "Rain."}))
    assert (trace.id, trace.steps[0].content) == ("days/1", "Rain.")


def test_a_second_pass_is_silent_and_impossible_on_a_pipe(caplog):
    errors = []
    traces = load_traces(write("t.jsonl", native("x"), "{", native("x")), on_error=errors.append)
    first = list(traces.again())
    assert not errors and not caplog.messages
    assert list(traces) == first and len(first) == 2 and len(errors) == 1
    os.mkfifo("pipe")
    assert load_traces("t.jsonl", "pipe").again() is load_traces("-").again() is None


def test_a_dataframe_is_a_table():
    import pandas

    rows = {
        "run": [7, None, 8],
        "agent": ["a", "b", "a"],
        "content": ["Hi", None, "Ho"],
        "reward": [0, None, 1],
    }
    for frame in pandas.DataFrame(rows), pandas.DataFrame(rows).set_index("run"):
        read = [
            (trace.id, trace.outcome, [step.content for step in trace.steps]) for trace in to_traces(frame)
        ]
        assert read == [("7", "failed", ["Hi", ""]), ("8", "succeeded", ["Ho"])]


@pytest.mark.parametrize("space", ["\x1e", "\xa0", "\u3000"])
def test_records_are_read_after_any_kind_of_space(space):
    line = space + '{"steps": [{"agent": "a", "content": "b"}]}\n'
    Path("runs.jsonl").write_text(f"{space}\n{line * 3}", encoding="utf-8")
    assert len(list(load_traces("runs.jsonl"))) == 3

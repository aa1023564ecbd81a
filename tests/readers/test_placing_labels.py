from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlocate import Label, Step, Trace, load_labels, load_traces
from agentlocate.errors import InputError
from agentlocate.readers.labels import Anchor, LabelRow, dump_labels, place, place_given, with_labels

KINDS = {"u": "user", "t": "tool", "s": "system"}
RUN = "u:ask a:plan b:call t:result b:wrong a:answer"


def run(script=RUN, id="run", spans=None, **fields):
    """Each word is a step: who speaks, and what they say. `spans` makes source ids from the text."""
    steps = [
        Step(
            agent=agent, kind=KINDS.get(agent, "agent"), content=text, source=spans and f"{spans}-{text:>16}"
        )
        for agent, text in (word.split(":") for word in script.split())
    ]
    return Trace(**{"id": id, "task": "Task", "steps": steps, **fields})


def row(trace, step=4, **fields):
    return LabelRow(trace.id, Label(step=step, **fields), "labels", anchor=Anchor.of(trace))


def steps(placement):
    return {index: placed.label.step for index, placed in placement.placed.items()}


@pytest.mark.parametrize(
    ("script", "id"),
    [
        (RUN, "moved"),
        ("s:rules " + RUN, "moved"),
        ("u:ask x:plan y:call u:result y:wrong x:answer", "moved"),
        ("u:ask a:plan x: b:call t:result b:wrong a:answer x:", "moved"),
        ("u:ask a:plan t:lost a:lost-too b:call t:result b:wrong a:answer t:last", "run"),
        ("u:ask b:call t:result b:wrong a:answer", "run"),
        ("u:ask a:plan b:call b:wrong t:result a:answer", "run"),
        ("s:rules u:ask x:call u:result t:lost x:wrong y:answer", "run"),
    ],
)
def test_a_label_follows_its_step_through_another_reading(script, id):
    reread = run(script, id)
    (placed,) = place(
        [row(run(), agent="b", faults=(2, 4))], [run("u:ask a:other", "other"), reread]
    ).placed.values()
    label = placed.label
    assert [reread.steps[step].content for step in (label.step, *label.faults)] == ["wrong", "call", "wrong"]
    assert (placed.trace, label.agent) == (reread, reread.steps[label.step].agent)


@pytest.mark.parametrize("id", ["run", "other"])
@pytest.mark.parametrize(
    "script",
    [
        RUN.replace("result", "result!"),
        RUN.replace("plan", "plot"),
        RUN.replace("answer", "reply"),
        RUN + " u:again a:more",
        RUN.removesuffix(" a:answer"),
        "a:answer",
    ],
)
def test_a_label_never_moves_to_another_run_of_the_task(script, id):
    label = row(run())
    placement = place([label], [run(script, id)])
    assert (placement.placed, placement.absent) == ({}, [label])


@pytest.mark.parametrize(
    "other",
    [
        run(RUN.replace("a:plan", "a:plan a:retry"), "other"),
        run(RUN.replace("t:result", "t:result t:result"), "other"),
        run(RUN.replace("a:plan b:call", "b:call a:plan"), "other"),
        run(id="other", task="Another task"),
    ],
)
def test_under_another_id_all_that_was_said_must_be_the_same(other):
    assert place([row(run())], [other]).placed == {}


def test_span_ids_tell_runs_apart_that_say_the_same():
    label = row(run(spans="first"))
    assert steps(place([label], [run(id="a", spans="second"), run(id="b", spans="first")])) == {1: 4}
    assert steps(place([label], [run("t:lost " + RUN, spans="second")])) == {}
    assert steps(place([label], [run("t:lost " + RUN, "b", spans="first")])) == {0: 5}


def test_with_its_id_and_spans_a_run_is_known_by_another_ending_but_not_by_other_words():
    label, reread = row(run(spans="s")), run(RUN + " a:lost", spans="s")
    assert steps(place([label], [reread])) == {0: 4}
    assert steps(place([label], [reread.model_copy(update={"id": "fork"})])) == {}
    reread.steps[4].content = "right"  # a system with seeded ids, run again after a fix
    assert steps(place([label], [reread])) == {}


def test_a_repeated_step_is_placed_by_its_neighbours_or_not_at_all():
    label = row(run("a:one b:ok a:two b:ok a:end"), 3)
    assert steps(place([label], [run("b:ok a:one b:ok a:two b:ok a:end")])) == {0: 4}
    assert place([label], [run("a:one b:ok a:two b:no a:end")]).absent == [label]
    (problem,) = place([label], [run("a:one b:ok a:two b:ok b:ok a:end")]).problems
    assert "cannot be told from its repeats" in str(problem)


@pytest.mark.parametrize("fields", [{"step": 1}, {"step": 4, "faults": (1, 4)}])
def test_a_label_on_a_step_that_is_gone_is_named(fields):
    placement = place([row(run(), **fields)], [run(RUN.replace("a:plan ", ""))])
    assert not placement.placed
    assert "what was step 1 is gone" in str(placement.problems[0])


def test_a_label_that_fits_two_different_runs_is_named():
    placement = place([row(run())], [run("s:old " + RUN, "a"), run("s:new " + RUN, "b")])
    assert not placement.placed
    assert "too alike" in str(placement.problems[0])
    rows = [row(run("s:old " + RUN, "a")), row(run("s:new " + RUN, "b"))]
    assert len(place(rows, [run()]).problems) == 2


def test_of_identical_runs_one_has_the_label():
    twins = [run(id="a", outcome="succeeded"), run(id="b"), run(id="c")]
    assert steps(place([row(run(id="c"))], twins)) == {2: 4}
    assert steps(place([row(run())], twins)) == {1: 4}
    assert len(place([row(run(id="x")), row(run(id="y"))], twins[1:]).placed) == 2


@given(
    st.lists(st.sampled_from(["a:x", "a:y", "b:z", "t:r", "s:p", "a:"]), min_size=1, max_size=8), st.data()
)
def test_wherever_a_label_lands_its_step_says_the_same(words, data):
    other = data.draw(st.lists(st.sampled_from([*words, "t:new"]), min_size=1, max_size=8))
    old, new = run(" ".join(words)), run(" ".join(other))
    for step in range(len(words)):
        placement = place([row(old, step)], [new])
        assert len(placement.placed) + len(placement.absent) + len(placement.problems) == 1
        assert all(new.steps[at].text == old.steps[step].text for at in steps(placement).values())


def test_loaded_labels_keep_their_tie_to_the_run():
    rows = [row(run()), row(run("u:ask a:fine"), None, faults=())]
    Path("labels").write_text(dump_labels(rows, "csv"))
    loaded = load_labels("labels")
    assert list(loaded) == ["run", "run~2"]
    traces = [run("u:ask a:new"), run("u:ask a:fine", "b"), run("s:rules " + RUN, "c")]
    expected = [None, Label(step=None, faults=()), Label(step=5)]
    assert [trace.label for trace in with_labels(traces, loaded)] == expected
    assert load_labels("labels", traces) == {"b": expected[1], "c": expected[2]}
    assert [trace.label for trace in traces] == [None] * 3


def test_given_labels_override_a_traces_own_and_keep_how_it_was_sampled(caplog):
    own = Label(step=1, reason="Old.", sample="targeted")
    traces = [run(id="a", label=own), run(id="b", label=own), run(id="c")]
    labelled = with_labels(traces, {"a": 2, "b": Label(step=3, origin="replay"), "gone": 0})
    assert [trace.label for trace in labelled] == [Label(step=2, sample="targeted"), own, None]
    assert '1 label for traces not in the input: "gone"' in caplog.text
    assert with_labels([traces[0], run(outcome="succeeded")])[0].label.sample is None  # no failure is left


def test_a_step_that_does_not_exist_leaves_its_run_unlabelled():
    traces, problems = [run(id="a", label=Label(step=1)), run(id="b", label=Label(step=1, faults=(9,)))], []
    assert [t.label for t in with_labels(traces, {"a": 9}, on_error=problems.append)] == [None, None]
    assert len(problems) == 2
    with pytest.raises(InputError, match="a has steps 0 to 5, and no 9"):
        with_labels(traces[:1], {"a": 9})


@pytest.mark.parametrize("source", ["span-7", "1234567890123456", "0012345678901234", "4711"])
def test_a_step_is_named_by_its_source(source):
    trace = run()
    trace.steps[2].source = trace.steps[3].source = source  # a call and its result
    Path("labels").write_text(f"trace,step\nrun,{source}\n")
    assert load_labels("labels", [trace])["run"].step == 2
    trace.steps[4].source = source
    with pytest.raises(InputError, match="steps 2, 4 of run all have the source"):
        with_labels([trace], "labels")
    with pytest.raises(InputError, match='no step with the source "other"'):
        with_labels([trace], {"run": "other"})


def counted(*labels, **fields):
    traces = [run(id=f"r{n}", **fields) for n in range(len(labels))]
    return with_labels(
        traces, {f"r{n}": Label(step=step, agent=agent) for n, (step, agent) in enumerate(labels)}
    )


@pytest.mark.parametrize(
    "labels",
    [
        [(5, "B")],
        [(2, "a"), (3, "b"), (5, "b"), (1, "a")],
        [(6, None), (6, None), (6, None), (2, None)],
        [(0, None), *[(5, "b")] * 4],
    ],
)
def test_labels_that_count_from_1_are_refused(labels):
    with pytest.raises(InputError, match="count steps from 1"):
        counted(*labels)


def test_a_few_odd_labels_are_fine():
    assert counted((5, "b"), (2, "a"), (3, "b"), (1, "a"), (2, "b"), (4, "b"))[0].label.step == 5
    assert counted((5, "b"), (0, None))[0].label.step == 5
    assert with_labels([run(label=Label(step=5, agent="b"))])[0].label.step == 5
    with pytest.raises(InputError, match="count steps from 1"):
        with_labels([run(id=f"r{n}", label=Label(step=5, agent="b")) for n in range(3)])


def test_an_agent_that_fits_either_way_does_not_show_how_a_table_was_counted():
    steps = [Step(agent=agent, content=f"Step {n}.") for n, agent in enumerate("aaab")]
    table = [Trace(id="r", numbered_from=1, steps=steps)]
    with pytest.raises(InputError, match="could mean either"):
        with_labels(table, {"r": Label(step=2, agent="a")})
    for label in Label(step=3, agent="b"), Label(step=0):
        assert with_labels(table, {"r": label})[0].label == label


def test_who_and_when_passes_whole_and_is_refused_once_shifted(data):
    traces = list(load_traces(data / "who-and-when"))
    assert sum(bool(trace.label) for trace in with_labels(traces)) == 184
    later = {t.id: t.label for t in traces if t.label.step}
    with_labels(traces, later)
    with pytest.raises(InputError, match="count steps from 1"):
        with_labels(
            traces, {id: label.model_copy(update={"step": label.step + 1}) for id, label in later.items()}
        )


@pytest.mark.parametrize("typed", ["Lauf-2", "A/Lauf-2", "logs/a/Lauf-2.json"])
def test_a_typed_label_may_name_its_run_in_another_case_or_by_its_file(typed):
    runs = [run(id="a/lauf-1"), run(id="a/lauf-2")]
    assert steps(place_given({typed: 4}, runs)) == {1: 4}
    with pytest.raises(InputError, match="count steps from 1"):
        place_given({typed: 6, "Lauf-1": 6}, runs)


@pytest.mark.parametrize(
    ("ids", "labels", "placed"),
    [
        (["a/one", "b/one"], {"One": 4}, {}),
        (["a/one"], {"One": 4, "a/one": 1}, {0: 1}),
        (["a/one"], {"One": 4, "ONE": 1}, {}),
        (["x/shop/1"], {"y/shop/1": 4}, {}),
        (["shop/1"], {"y/shop/1": 4}, {}),
    ],
)
def test_the_run_of_a_loosely_named_label_is_never_guessed(ids, labels, placed):
    placement = place_given(labels, [run(id=id) for id in ids])
    assert (steps(placement), placement.problems) == (placed, [])

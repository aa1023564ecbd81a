import pytest

from agentlocate.errors import InputError
from agentlocate.readers import load_traces
from tests.readers.helpers import one, outline, read, write


@pytest.mark.parametrize(
    "lines",
    [
        ["run_id,agent,content", "r1,user,Q", "r2,b,other", 'r1,a,"A, then\nB"'],
        ["Support runs", "", "Run ID;Agent;Content;", "r1;user;Q;", ';a;"A, then\nB";', ";;;", "r2;b;other;"],
        ["run\tstep\tspeaker\ttext", 'r1\t10\ta\t"A, then\nB"', "r1\t2\tuser\tQ", "r2\t0\tb\tother"],
        [
            {"run_id": "r1", "role": "user", "content": "Q"},
            {"run_id": "r1", "role": "assistant", "name": "a", "content": "A, then\nB"},
            {"run_id": "r2", "agent": "b", "content": "other"},
        ],
    ],
)
def test_rows_are_grouped_into_runs(lines):
    first, second = load_traces(write("steps.csv", *lines))
    assert (first.id, first.task, outline(first)) == ("r1", "Q", ["user user: Q", "agent a: A, then\nB"])
    assert (second.id, outline(second)) == ("r2", ["agent b: other"])


def test_columns_under_the_users_names():
    path = write("steps.csv", "Job,Who,Said", "1,a,x", "2,b,y")
    assert "--column agent=NAME" in read(path)[1][0]
    columns = {"agent": "who", "content": "Said", "run": "Job"}
    assert [(t.id, outline(t)) for t in load_traces(path, columns=columns)] == [
        ("1", ["agent a: x"]),
        ("2", ["agent b: y"]),
    ]
    assert 'no column "Jbo"' in read(path, columns={**columns, "run": "Jbo"})[1][0]
    with pytest.raises(InputError, match='"colour" is not a field'):
        load_traces(path, columns={"colour": "Who"})


def test_runs_without_a_run_column_are_not_shuffled_together():
    errors = read(write("steps.csv", "job,step,agent,content", "1,0,a,x", "1,1,a,y", "2,0,b,z"))[1]
    assert "--column run=NAME" in errors[0]


def test_a_bad_row_spoils_only_its_run():
    traces, errors = read(write("steps.csv", "run,agent,content", "1,a,x", "2,,y"))
    assert [trace.id for trace in traces] == ["1"]
    assert errors[0].startswith('steps.csv: run "2": step 0 has no "agent"')


def test_an_unclosed_quote_is_an_error_and_not_a_long_cell():
    assert read(write("steps.csv", "agent,content", 'a,"x', "b,y"))[1]


def test_an_outcome_counts_only_if_it_is_the_same_for_the_whole_run():
    rows = ["run,agent,content,reward", "1,a,x,1", "1,a,y,1", "2,a,x,1", "2,a,y,0", "3,a,x,", "3,a,y,0"]
    assert [trace.outcome for trace in load_traces(write("steps.csv", *rows))] == [
        "succeeded",
        None,
        "failed",
    ]


def test_steps_with_agent_roles():
    steps = [
        {"step_id": 1, "agent_role": "Planner", "content": "Plan."},
        {"step_id": 2, "agent_role": "Coder", "action": "run", "output": "41", "is_mistake": True},
    ]
    trace = one(
        {"task_description": "Add.", "steps": steps, "final_output": "It is 41.", "ground_truth": "42"}
    )
    assert (trace.task, trace.expected) == ("Add.", "42")
    assert outline(trace) == [
        "agent Planner: Plan.",
        "agent Coder: action: run\noutput: 41",
        "system final_output: It is 41.",
    ]

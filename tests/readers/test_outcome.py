import pytest

from tests.readers.helpers import native, one


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({}, None),
        ({"is_correct": True}, "succeeded"),
        ({"is_correct": "False"}, "failed"),
        ({"reward": 1.0}, "succeeded"),
        ({"reward": 0}, "failed"),
        ({"reward": -1}, "failed"),
        ({"reward": 0.5}, None),
        ({"reward": "0.00E+00"}, "failed"),
        ({"reward": "1,0"}, "succeeded"),
        ({"reward": "1,000"}, None),
        ({"reward": "-"}, None),
        ({"score": 3}, None),
        ({"status": "Success"}, "succeeded"),
        ({"status": "error"}, "failed"),
        ({"status": "OK"}, None),
        ({"status": "completed"}, None),
        ({"status": 1}, None),
        ({"status": "completed", "reward": 1}, "succeeded"),
        ({"status": "success", "reward": 0}, "failed"),
        ({"status": "success", "score": 0.4}, None),
    ],
)
def test_recorded_outcomes(fields, outcome):
    assert one(native(**fields)).outcome == outcome
    assert one({"messages": [{"role": "user", "content": "Q"}], **fields}).outcome == outcome


@pytest.mark.parametrize(
    ("answer", "expected", "outcome"),
    [
        ("Paris.", "paris", "succeeded"),
        ("Let me see. FINAL ANSWER: **1,200.0**", "1200", "succeeded"),
        ("Final answer: 12", "1", "failed"),
        ("-5", "5", "failed"),
        ("It is not Paris.", "Paris", None),
        ("Paris or Rome", "Paris", None),
    ],
)
def test_the_expected_answer_decides_only_clear_cases(answer, expected, outcome):
    assert one(native(content=answer, expected=expected)).outcome == outcome


def test_a_labelled_run_is_not_dropped_for_its_right_answer():
    assert one(native(content="42", expected="42", label={"step": 0})).outcome is None


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"status": "success", "metadata": {"reward": 0}}, "failed"),
        ({"success": True, "evaluation": {"score": 0.4}}, None),
        ({"status": "success", "expected": "12"}, "failed"),
        ({"status": "success", "expected": "twelve lamps"}, None),
        ({"status": "success", "expected": "21"}, "succeeded"),
        ({"is_correct": True, "expected": "21.4"}, "succeeded"),
    ],
)
def test_a_run_that_merely_ended_well_is_not_skipped(fields, outcome):
    assert one(native(content="21", **fields)).outcome == outcome
    assert one({"messages": [{"role": "assistant", "content": "21"}], **fields}).outcome == outcome


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ([{"outcome": "success", "is_correct": "false"}] * 3, "failed"),
        ([{}, {"outcome": "success"}, {}], None),
        ([{}, {}, {"reward": 1}], "succeeded"),
    ],
)
def test_a_tables_outcome_is_the_runs_by_all_its_columns(cells, outcome):
    assert one([{"speaker": "a", "text": "hello", **row} for row in cells]).outcome == outcome


def langfuse(score, **root):
    observations = [
        {"id": "1", "parentObservationId": None, "type": "AGENT", "name": "clerk", **root},
        {"id": "2", "parentObservationId": "1", "type": "GENERATION", "output": "21"},
    ]
    scores = [{"name": "correct", "value": 1, **score}]
    return one({"trace": {"id": "t", "scores": scores}, "observations": observations})


def mlflow(**assessment):
    spans = [
        {
            "span_id": id,
            "parent_span_id": parent,
            "attributes": {"mlflow.spanType": kind, "mlflow.spanOutputs": "21"},
        }
        for id, parent, kind in (("1", None, "CHAIN"), ("2", "1", "CHAT_MODEL"))
    ]
    assessments = [{"assessment_name": "correct", "feedback": {"value": True}, **assessment}]
    return one({"info": {"trace_id": "t", "assessments": assessments}, "data": {"spans": spans}})


def test_only_a_standing_score_of_the_whole_run_skips_it():
    assert langfuse({}).outcome == mlflow(span_id="1").outcome == "succeeded"
    assert langfuse({"observationId": "2"}).outcome is None
    assert mlflow(span_id="2").outcome is None
    assert mlflow(valid=False).outcome is None
    assert langfuse({}, level="ERROR", statusMessage="Out of turns").outcome == "failed"

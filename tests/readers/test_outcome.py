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

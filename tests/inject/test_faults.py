import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlocate.evidence.values import values
from agentlocate.inject import inject
from agentlocate.inject.misspelling import respell, shift
from tests.evidence.scripts import run

HOTEL = run(
    "Book 3 nights in Oslo and send the total to accounts. The room must be non-smoking.",
    "lead: Book 3 nights in Oslo, and make the room non-smoking.",
    'hotels: @search_hotels {"city": "Oslo"}',
    '>search_hotels: {"hotel": "H-204", "price": 118}',
    "hotels: The price is $118 a night.",
    "budget: That makes $354.",
    'hotels: @book_room {"hotel": "H-204", "nights": 3, "room": "non-smoking"}',
    '>book_room: {"hotel": "H-204", "room": "non-smoking"}',
    'budget: @send_total {"total": 354}',
    ">send_total: Sent 354.",
    "lead: The stay costs $354, and the room is non-smoking. I will send word.",
)


def failures(trace, kind):
    """Those of many seeds that did not also get a harmless error, and so kept their numbering."""
    made = [failure for seed in range(12) for failure in inject([trace], seed, 9, [kind])]
    return [failure for failure in made if len(failure.steps) <= len(trace.steps)]


def test_a_wrong_value_is_carried_into_what_was_computed_from_it():
    failure = next(f for f in failures(HOTEL, "wrong-value") if f.label.step == 3)
    total = round(3 * next(v.amount for v in values(failure.steps[3].content) if v.kind == "number"))
    assert total != 354 and failure.steps[:3] == HOTEL.steps[:3]
    assert all(str(total) in failure.steps[step].text for step in (4, 7, 8, 9))


def test_a_wrong_argument_is_echoed_by_the_tool():
    failure = next(f for f in failures(HOTEL, "wrong-argument") if "H-204." in f.label.reason)
    booked = json.loads(failure.steps[5].tool_calls[0].arguments)["hotel"]
    assert failure.label.step == 5
    assert json.loads(failure.steps[6].content)["hotel"] == booked != "H-204"


def test_a_dropped_constraint_never_comes_back():
    made = failures(HOTEL, "dropped-constraint")
    assert {failure.label.step for failure in made} == {0, 5}
    for failure in made:
        assert not any("smoking" in step.text for step in failure.steps[failure.label.step :])
        assert failure.steps[5].tool_calls[0].arguments == '{"hotel": "H-204", "nights": 3}'
        assert failure.steps[9].content == "The stay costs $354. I will send word."


def test_an_ignored_error_replaces_the_result_of_an_action():
    made = failures(HOTEL, "ignored-error")
    assert {failure.label.step for failure in made} == {7, 9}
    for failure in made:
        changed = [index for index, step in enumerate(failure.steps) if step != HOTEL.steps[index]]
        assert changed == [failure.label.step - 1]


def test_an_early_stop_says_nothing_of_what_it_cut():
    made = [f for f in failures(HOTEL, "early-stop") if "send_total" in f.label.reason]
    assert {f.steps[f.label.step].content for f in made} == {
        "The stay costs $354, and the room is non-smoking."
    }
    assert not any(call.name == "send_total" for f in made for step in f.steps for call in step.tool_calls)


@pytest.mark.parametrize(
    "trace",
    [
        run("Greet them.", 'lead: @send {"retries": 25}', ">send: ok", "lead: Hello."),
        run(
            "Read it.",
            ">meter: 118",
            "lead: It is 118.",
            "lead: @get_meter {}",
            ">get_meter: 118",
            "lead: Fine.",
        ),
        run("Is it up?", ">ping: 48 ms", "ops: It took 48 ms.", "lead: It is up."),
    ],
    ids=["freely chosen", "a tool would correct it", "never used"],
)
def test_a_value_that_would_not_fail_the_run_is_left_alone(trace):
    assert inject([trace], kinds=["wrong-value", "wrong-argument"]) == []


def test_an_error_that_a_later_check_would_show_is_not_injected():
    trace = run(
        "Fix it.", "a: @edit_file {}", ">edit_file: ok", "a: @run_tests {}", ">run_tests: ok", "a: Done."
    )
    assert inject([trace], kinds=["ignored-error"]) == []


SPELLINGS = [
    "1,234.50",
    "1.234,50",
    "46.75",
    "0.883",
    "3",
    "120",
    "2025-03-31",
    "March 1st",
    "09:30",
    "7pm",
    "A-007",
]


@given(st.sampled_from(SPELLINGS), st.integers())
def test_a_wrong_value_is_written_like_the_right_one(spelling, seed):
    right = next(values(spelling))
    written = respell(right, spelling, shift(right, spelling, Random(seed)))
    (wrong,) = values(written)
    assert wrong.kind == right.kind and wrong.key != right.key
    assert [sign for sign in written if not sign.isalnum()] == [
        sign for sign in spelling if not sign.isalnum()
    ]

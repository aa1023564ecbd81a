from dataclasses import dataclass
from typing import NamedTuple

import pytest

from agentlocate import Attribution, Case, Label, Locator, Step, ToolCall, Trace, Verdict, fuse
from agentlocate.judges.blinding import blind
from agentlocate.masking import map_strings, masked, strings
from agentlocate.masking.first_release import masked_as_first_released

KEY = "sk-" + "Zq8xT4v" * 5
PASSWORD = "Zq9Lm4" + "Tv8wR"


def run(*contents, **fields):
    return Trace(steps=[Step(agent="a", content=content) for content in contents], **fields)


def contents(trace):
    return [step.content for step in trace.steps]


def test_the_walker_reaches_every_string_and_copies_only_what_changes():
    class Pair(NamedTuple):
        left: object
        right: object

    @dataclass
    class Box:
        inside: object

    same = Label(step=1, sample="random")
    record = Pair(Box({"key": ["item", 3]}), (same, Label(step=1, reason="why")))
    changed = map_strings(record, str.upper)
    assert changed == Pair(Box({"KEY": ["ITEM", 3]}), (same, Label(step=1, reason="WHY")))
    assert changed.right[0] is same
    assert strings(record) == ["key", "item", "why"]


def test_a_field_added_later_is_masked():
    class Wider(Trace):
        notes: dict[str, list[str]]

    trace = Wider(steps=run("hello").steps, notes={"a": [KEY]}, feedback=KEY, system=KEY)
    assert KEY not in masked(trace).model_dump_json()


def test_a_call_stays_tied_to_its_result():
    other = KEY + "2"
    calls = tuple(ToolCall(name=f"get {KEY}", id=key) for key in (KEY, other))
    steps = [Step(agent="a", content="", tool_calls=calls), Step(agent="t", content="ok", call_id=other)]
    shown = blind(Trace(id="run-1", steps=steps))
    first, second = shown.steps[0].tool_calls
    assert KEY not in shown.model_dump_json()
    assert (shown.id, shown.steps[1].call_id) == ("run-1", second.id) and first.id != second.id


def test_ids_that_differ_only_in_a_key_stay_apart_and_tied_to_their_results():
    one, two = run("x", id=f"run {KEY}"), run("x", id=f"run {KEY}2")
    assert masked(one).id != masked(two).id and KEY not in masked(one).id
    assert masked(Attribution(trace=one.id), beside=one).trace == masked(one).id


def test_a_secret_keeps_one_number_wherever_it_recurs_and_another_gets_another():
    trace = run(
        "Try s3same/x.", 'password = "s3same/x"', "password=swordfish", "GET /?p=s3same%2Fx swordfishes"
    )
    assert contents(masked(trace)) == [
        "Try [masked 1].",
        'password = "[masked 1]"',
        "password=[masked 2]",
        "GET /?p=[masked 1] swordfishes",
    ]
    assert masked(done := masked(trace)) is done


def test_a_placeholder_says_nothing_about_the_password():
    assert masked(run("password=swordfish")) == masked(run("password=hunter22"))


def test_an_ordinary_word_is_masked_only_as_the_password():
    assert contents(masked(run("postgres://postgres:postgres@db"))) == ["postgres://postgres:[masked 1]@db"]


def test_a_result_is_masked_with_the_numbers_that_its_judges_saw():
    trace = run("password=swordfish", expected="password=hunter22", feedback="swordfish was refused")
    result = Attribution(trace="t", feedback=trace.feedback, reason=f"[masked 1] is not {KEY}")
    shown = masked(result, beside=trace)
    assert contents(blind(trace)) == contents(masked(trace)) == ["password=[masked 1]"]
    assert (shown.feedback, shown.reason) == ("[masked 1] was refused", "[masked 1] is not [masked 3]")


def test_the_first_release_digest_can_still_be_made():
    trace = run(f"use {KEY}", "mysql -pswordfish", task='boarding_pass="AB12CD34" password=hunter22')
    assert (
        masked_as_first_released(trace).digest == "20c1497726a22ce7dbd2d93c031c38cb"
    )  # as 0.1.0's `blind` gave it


@pytest.mark.parametrize(
    "texts",
    [
        ("DB_PASSWORD={}", "使用{}登录"),
        ("DB_PASSWORD={}", "\\u4f7f\\u7528{}\\u767b\\u5f55"),
        ("重置password：执行mysql -uroot -p{}", "{}"),
        ('password：见config.json里的api_key="{}"', "{}"),
        ('password: config.json里的api_key="{}"', "{}"),
        ("修改password：DB_PASSWORD={}", "{}"),
        ("password: {}登录", "It tries {} again."),
        ("密码：{}，然后登录", "{}でログイン"),
    ],
)
def test_a_secret_is_masked_where_it_recurs_beside_a_script_without_spaces(texts):
    assert PASSWORD not in masked(run(*(text.format(PASSWORD) for text in texts))).model_dump_json()


def test_a_result_holds_no_secret_that_only_its_trace_gives_away():
    failed = run(f"DB_PASSWORD={PASSWORD}", "Done.", id=KEY, feedback=f"wrong {PASSWORD}")
    verdict = Verdict(trace=KEY, judge="a", step=0, findings=[{"step": 0, "reason": f"It shows {PASSWORD}"}])
    for result in *Locator().attribute(failed), fuse(Case(failed, [verdict])):
        assert PASSWORD not in f"{result} {result.model_dump_json()} {result.row()}"
        assert (result.trace, result.feedback) == (KEY, "wrong [masked 1]")


def test_a_result_keeps_its_names_and_masks_a_key_that_is_known_by_value(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", PASSWORD * 2)
    named = Trace(steps=[Step(agent="billing", content="DB_PASSWORD=billing", source="billing-7")])
    first, second = Locator().attribute([named, run("Done.", feedback=f"wrong {PASSWORD * 2}")])
    assert (first.top.agent, first.top.source, second.feedback) == (
        "billing",
        "billing-7",
        "wrong [masked 1]",
    )

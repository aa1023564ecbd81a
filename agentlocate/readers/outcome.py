"""Whether a run failed. A run that is called a success is never looked at, so any doubt leaves it unknown."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from agentlocate.model import Trace
from agentlocate.readers.values import Json, as_text, field_name, first, optional_text

Outcome = Literal["failed", "succeeded"] | None

EXPECTED_KEYS = ("expected", "expected_answer", "expected_output", "ground_truth", "correct_answer")

_KEYS = {
    *("outcome", "status", "reward", "score", "is_correct", "is_corrected", "correct", "correctness"),
    *("success", "succeeded", "is_success", "task_success", "passed", "resolved", "exact_match"),
}
_NOTES = ("metadata", "extra", "info", "evaluation", "metrics")
# "ok" and "completed" are in neither: they say that the run ended, not how.
_GOOD = {"true", "yes", "1", "success", "succeeded", "successful", "pass", "passed", "correct", "resolved"}
_BAD = {"false", "no", "0", "fail", "failed", "failure", "error", "incorrect", "unresolved", "timeout"}

_MARKER = re.compile(r"final answer\W{0,3}:\**", re.IGNORECASE)
_NUMBER = re.compile(r"-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")


def run_fields(record: Json) -> Json:
    """What a record says about its run as a whole, as fields of a trace."""
    task = first(record, "task", "task_description", "question")
    return {
        "id": optional_text(first(record, "id", "run_id", "trace_id", "conversation_id", "session_id")),
        "task": task if isinstance(task, str) else None,
        "group": optional_text(first(record, "group", "task_id", "question_ID")),
        "expected": optional_text(first(record, *EXPECTED_KEYS)),
        "outcome": recorded_outcome(record),
    }


def recorded_outcome(record: Json) -> Outcome:
    """The outcome by the statuses, rewards, scores and flags in a record and in its notes on the run."""
    parts = [part for part in (record, *map(record.get, _NOTES)) if isinstance(part, dict)]
    signs = [(key, part[key]) for part in parts for key in _KEYS.intersection(part)]
    # Many programs write "status": "success" for any run that did not crash. An expected answer says more.
    if first(record, *EXPECTED_KEYS) is not None:
        signs = [(key, value) for key, value in signs if key != "status" or _word(key, value) not in _GOOD]
    return _weighed(signs)


def scored_outcome(scores: Iterable[tuple[Any, Any]]) -> Outcome:
    """The same from the named scores of a tracing tool, where only a few names speak of the task."""
    return _weighed((key, value) for name, value in scores if (key := field_name(str(name))) in _KEYS)


def _weighed(signs: Iterable[tuple[str, Any]]) -> Outcome:
    """One sign of failure outweighs the others, and one that is unclear leaves the outcome unknown."""
    words = {_word(key, value) for key, value in signs if value not in (None, "")} - {"ok", "completed"}
    return "failed" if words & _BAD else "succeeded" if words and words <= _GOOD else None


def answered_outcome(trace: Trace) -> Outcome:
    """The outcome by the expected answer, where the final answer is clearly that or clearly not."""
    last = next((step for step in reversed(trace.steps) if step.kind == "agent"), None)
    if last is None or not trace.expected:
        return None
    answer, expected = _plain(_MARKER.split(last.content)[-1]), _plain(trace.expected)
    if answer and answer == expected and not trace.label:
        return "succeeded"
    return (
        "failed" if answer != expected and _NUMBER.fullmatch(answer) and _NUMBER.fullmatch(expected) else None
    )


def _word(key: str, value: Any) -> str:
    word = as_text(value).strip().casefold()
    if key == "status" and word.isdigit():
        return "ok"  # an exit or HTTP code
    try:
        number = float(re.sub(r",(?=\d\d?$)", ".", word))
    except ValueError:
        return word
    return "0" if number <= 0 else "1" if number == 1 else word


def _plain(answer: str) -> str:
    """Without case, emphasis, a closing full stop, or the ways in which one number can be written."""
    text = " ".join(answer.removesuffix("TERMINATE").casefold().split()).strip("*`\"' ").rstrip(".*")
    if _NUMBER.fullmatch(text):
        text = text.replace(",", "")
        return text.rstrip("0").rstrip(".") if "." in text else text
    return text

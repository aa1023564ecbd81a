import math

import pytest

from agentlocate.adapt.comparison import Exam
from agentlocate.adapt.curriculum import Curriculum
from agentlocate.adapt.targets import target_of
from tests.adapt.lessons import case


def exam_of(held_out, usual=0):
    training = [target_of(case(100 + number, label=usual)) for number in range(10)]
    return Exam(Curriculum(training, [[target_of(each)] for each in held_out], frozenset(), 0))


def answers(exam, right):
    """The target's step gets this probability, and the others share the rest."""
    return {
        target.case.trace.id: [
            right(number) if step == target.step else (1 - right(number)) / 5 for step in range(6)
        ]
        for number, target in enumerate(exam.targets)
    }


@pytest.mark.parametrize(
    ("tasks", "before", "after", "reason"),
    [
        (30, lambda n: 0.1, lambda n: 0.6, None),
        (9, lambda n: 0.1, lambda n: 0.6, "10 held-out tasks"),
        (30, lambda n: 0.6, lambda n: 0.6, "not clearly lower"),
        (30, lambda n: 0.4, lambda n: 0.9 if n % 2 else 0.2, "not clearly lower"),
        (30, lambda n: 0.2, lambda n: 0.9 if n else 0.1, "less accurate"),
        (30, lambda n: 0.001, lambda n: 0.16, "most common step"),
    ],
)
def test_only_a_clearly_better_adapter_is_recommended(tasks, before, after, reason):
    exam = exam_of([case(number, label=number % 6) for number in range(tasks)])
    result = exam.compare(answers(exam, before), answers(exam, after), synthetic=False)
    assert result.recommended == (reason is None) and (reason or "") in result.reason


def test_the_figures_are_exact_match_and_log_loss():
    exam = exam_of([case(number, label=number % 4) for number in range(12)], usual=3)
    result = exam.compare(answers(exam, lambda n: 0.1), answers(exam, lambda n: 0.5), synthetic=False)
    assert (result.before.accuracy.value, result.after.accuracy.value) == (0, 1)
    assert result.change.log_loss.value == pytest.approx(-math.log(5))
    assert result.most_common_step.accuracy.value == 0.25


@pytest.mark.parametrize(("labelled", "counted"), [(0, 20), (5, 20), (12, 12)])
def test_enough_labels_take_the_place_of_the_pool(labelled, counted):
    held_out = [case(number, label=1 if number < labelled else None) for number in range(20)]
    picked = case(50, label=1)
    picked.trace.label.sample = "targeted"
    assert len(exam_of([*held_out, picked]).targets) == counted

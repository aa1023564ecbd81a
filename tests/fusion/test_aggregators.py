import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

from agentlocate.fusion.bayesian import Bayesian
from agentlocate.fusion.blend import Blend
from agentlocate.fusion.em import Agreement
from agentlocate.fusion.folds import split
from agentlocate.fusion.isotonic import Curve
from agentlocate.fusion.layout import Layout
from agentlocate.fusion.logit import fit_few
from agentlocate.fusion.methods import METHODS
from agentlocate.fusion.panel import Panel
from agentlocate.fusion.table import Table
from agentlocate.model import Case
from tests.fusion import strategies
from tests.fusion.cases import changed, simulated, trace, verdict, with_copies

POOL = {"good": 0.7, "fair": 0.4, "poor": 0.2}


def measured(aggregator, train, test):
    """Accuracy, stated probability and log loss on other cases."""
    table = Table.of(test)
    probabilities = aggregator.fit(Table.of(train)).predict(table)
    top = table.layout.best(probabilities)
    return (
        (top == table.culprits).mean(),
        probabilities[top].mean(),
        -np.log(probabilities[table.culprits]).mean(),
    )


@settings(max_examples=20)
@given(
    st.lists(strategies.cases(), min_size=2, max_size=8, unique_by=lambda case: case.trace.id),
    strategies.cases(),
)
def test_every_method_gives_probabilities_for_any_verdicts(train, case):
    table = Table.of([*train, case])
    for aggregator in METHODS.values():
        fitted = aggregator.fit(Table.of(train))
        probabilities = fitted.predict(table)
        assert probabilities.min() > 0 and table.layout.sum(probabilities) == pytest.approx(1)
        assert type(fitted).model_validate_json(fitted.model_dump_json()).predict(table) == pytest.approx(
            probabilities
        )


def test_the_logit_finds_the_same_optimum_as_scipy():
    rng = np.random.default_rng(0)
    features, layout, labels = rng.normal(size=(200, 3)), Layout(np.full(40, 5)), rng.integers(5, size=40)
    features[layout.starts + labels, 0] += 2

    def loss(weights):
        scores = (features @ weights).reshape(40, 5)
        return (logsumexp(scores, axis=1) - scores[np.arange(40), labels]).sum() + weights @ weights / 8

    ours = fit_few(features, layout, layout.starts + labels, np.zeros(3), deviation=2)
    assert ours == pytest.approx(minimize(loss, np.zeros(3)).x, abs=0.02)


@pytest.mark.parametrize("method", ["blend", "bayesian", "isotonic"])
def test_stated_probabilities_match_accuracy(method):
    accuracy, stated, _ = measured(METHODS[method], simulated(300, POOL), simulated(1000, POOL, seed=1))
    assert accuracy > 0.69 and stated == pytest.approx(accuracy, abs=0.06)


def test_one_good_judge_is_found_among_random_ones():
    pool = {"good": 0.8, **dict.fromkeys("abcdef", 0.0)}
    accuracy, _, _ = measured(Blend(), simulated(50, pool), simulated(500, pool, seed=1))
    assert accuracy > 0.76


@pytest.mark.parametrize("method", ["blend", "bayesian", "isotonic", "em"])
def test_copies_of_a_judge_change_nothing(method):
    train, test = simulated(60, POOL), simulated(60, POOL, seed=1)
    copied = measured(METHODS[method], with_copies(train, "poor"), with_copies(test, "poor"))
    assert copied == pytest.approx(measured(METHODS[method], train, test), abs=1e-3)


def test_judges_without_skill_gain_none_from_labels():
    pool = dict.fromkeys("abc", 0.0)
    accuracy, stated, loss = measured(Blend(), simulated(150, pool), simulated(1000, pool, seed=1))
    assert accuracy < 0.16 and stated < 0.2 and loss == pytest.approx(np.log(8), abs=0.05)


def test_habits_are_learned_for_each_system_apart():
    def both(seed):
        early = simulated(40, {"a": 0.0}, seed, culprit=lambda _: 1)
        return early + simulated(40, {"a": 0.0}, seed + 1, culprit=lambda _: 7, system="bank")

    assert measured(Blend(), both(0), both(2))[0] == 1


def test_a_judge_that_is_always_one_step_late_is_corrected():
    def late(seed):
        cases = simulated(60, {}, seed, culprit=lambda rng: rng.randrange(7))
        return [Case(run, [verdict("a", run.label.step + 1)]) for run, _ in cases]

    assert measured(Bayesian(habits=False), late(0), late(1))[0] == 1


def test_credible_intervals_narrow_with_more_labels():
    test = Table.of(simulated(20, POOL, seed=1))
    few, many = (Bayesian().fit(Table.of(simulated(count, POOL))).spread(test).mean() for count in (20, 500))
    assert many < few / 2


def test_agreement_ranks_the_judges_without_labels():
    pool = {"a": 0.8, "b": 0.6, "c": 0.4, "d": 0.0}
    fitted = Agreement().fit(Table.of(changed(case, label=None) for case in simulated(400, pool)))
    assert (
        fitted.reliabilities == sorted(fitted.reliabilities, reverse=True) and fitted.reliabilities[-1] < 0.2
    )


@pytest.mark.parametrize("count", [0, 30, 1000], ids=["unseen", "platt", "isotonic"])
@pytest.mark.parametrize("power", [2, -1], ids=["overconfident", "backwards"])
def test_curves_never_fall(count, power):
    rng = np.random.default_rng(0)
    blame = rng.uniform(0.1, 1, count)
    curve = Curve.fit(blame, rng.random(count) < (blame**2 if power > 0 else 1 - blame))
    assert np.diff(curve(np.linspace(0, 1, 50))).min() >= 0
    if count == 1000 and power > 0:
        assert curve(np.array([0.5, 0.9])) == pytest.approx([0.25, 0.81], abs=0.1)


def test_twins_share_a_model_or_their_mistakes_and_not_just_their_skill():
    cases = simulated(200, {"a": 0.9, "b": 0.9, "c": 0.3, "d": 0.3})
    for number, (_, verdicts) in enumerate(cases):
        verdicts[2].model = verdicts[3].model = "one model"
        verdicts.append(verdict("echo", verdicts[0].step if number else None, 0.7))
    panel = Panel.of(Table.of(cases), labelled=True)
    assert [panel.twins(judge) for judge in "abc"] == [["echo"], [], ["d"]]


def test_a_cascade_is_calibrated_as_a_cascade():
    def cascade(seed):
        """The cheap judge is right whenever it is sure, and only otherwise is the dear one asked."""
        cases = []
        for number, (run, (cheap, dear)) in enumerate(simulated(300, {"cheap": 0.0, "dear": 0.5}, seed)):
            unsure = [verdict("cheap", cheap.step, 0.5), verdict("dear", dear.step, 0.9, stage=1)]
            cases.append(Case(run, unsure if number % 2 else [verdict("cheap", run.label.step, 0.8)]))
        return cases

    for part in cascade(1)[::2], cascade(1)[1::2]:
        accuracy, stated, _ = measured(Blend(), cascade(0), part)
        assert stated == pytest.approx(accuracy, abs=0.1)


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 7), st.integers(0, 9))
def test_folds_partition_the_cases_and_never_split_a_task(tasks, count, seed):
    tasks = np.array(tasks)
    folds = split(tasks, count, seed)
    assert (np.sum(folds, axis=0) == 1).all() and all(fold.any() for fold in folds)
    assert not any(set(tasks[fold]) & set(tasks[~fold]) for fold in folds)


def test_a_task_text_that_all_share_is_not_one_task_but_a_group_is():
    def tasks(**fields):
        return len(set(Table.of(Case(trace(number=n, task="Serve.", **fields), []) for n in range(6)).tasks))

    assert (tasks(), tasks(group="g")) == (6, 1)

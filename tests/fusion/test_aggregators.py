import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

from agentlocate.fusion import conformal
from agentlocate.fusion.bayesian import Bayesian
from agentlocate.fusion.folds import split
from agentlocate.fusion.isotonic import Curve
from agentlocate.fusion.judge_weights import JudgeWeights
from agentlocate.fusion.layout import Layout
from agentlocate.fusion.logit import Block, Prior, fit_logit
from agentlocate.fusion.methods import METHODS
from agentlocate.fusion.table import Table
from agentlocate.model import Case
from tests.fusion import strategies
from tests.fusion.cases import simulated, verdict, with_copies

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

    ours = fit_logit([Block.of(features, layout, layout.starts + labels)], [Prior(0, 2)] * 3).mean
    assert ours == pytest.approx(minimize(loss, np.zeros(3)).x, abs=0.02)


@pytest.mark.parametrize("method", ["blend", "bayesian", "isotonic"])
def test_stated_probabilities_match_accuracy(method):
    accuracy, stated, _ = measured(METHODS[method], simulated(300, POOL), simulated(1000, POOL, seed=1))
    assert accuracy > 0.69 and stated == pytest.approx(accuracy, abs=0.06)


def test_one_good_judge_is_found_among_random_ones():
    pool = {"good": 0.8, **dict.fromkeys("abcdef", 0.0)}
    accuracy, _, _ = measured(Bayesian(), simulated(50, pool), simulated(500, pool, seed=1))
    assert accuracy > 0.76


@pytest.mark.parametrize("method", ["blend", "bayesian", "isotonic"])
def test_copies_of_a_judge_change_nothing(method):
    train, test = simulated(60, POOL), simulated(60, POOL, seed=1)
    copied = measured(METHODS[method], with_copies(train, "poor"), with_copies(test, "poor"))
    assert copied == pytest.approx(measured(METHODS[method], train, test), abs=1e-3)


def test_judges_without_skill_gain_none_from_labels():
    pool = dict.fromkeys("abc", 0.0)
    accuracy, stated, loss = measured(Bayesian(), simulated(150, pool), simulated(1000, pool, seed=1))
    assert accuracy < 0.16 and stated < 0.2 and loss == pytest.approx(np.log(8), abs=0.05)


def test_habits_are_learned_for_each_system_apart():
    def both(seed):
        early = simulated(40, {"a": 0.0}, seed, culprit=lambda _: 1)
        return early + simulated(40, {"a": 0.0}, seed + 1, culprit=lambda _: 7, system="bank")

    assert measured(Bayesian(), both(0), both(2))[0] == 1


def test_a_judge_that_is_always_one_step_late_is_corrected():
    def late(seed):
        cases = simulated(60, {}, seed, culprit=lambda rng: rng.randrange(7))
        return [Case(run, [verdict("a", run.label.step + 1)]) for run, _ in cases]

    assert measured(Bayesian(habits=False), late(0), late(1))[0] == 1


def test_credible_intervals_narrow_with_more_labels():
    test = Table.of(simulated(20, POOL, seed=1))
    fits = (Bayesian().fit(Table.of(simulated(count, POOL))) for count in (20, 500))
    few, many = (fitted.predict_with_spread(test)[1].mean() for fitted in fits)
    assert many < few / 2


def test_prior_variances_follow_the_evidence():
    """One group's weights are all large and the other's all 0, though their stated priors are the same."""
    rng, layout = np.random.default_rng(0), Layout(np.full(150, 5))
    features = rng.normal(size=(750, 40))
    scores = features[:, :4].sum(axis=1) + rng.gumbel(size=750)
    block = Block.of(features, layout, layout.best(scores))
    fitted = fit_logit([block], [Prior(0, 0.4, "useful")] * 4 + [Prior(0, 0.4, "noise")] * 36)
    assert fitted.prior_variance[0] > 3 * 0.4**2 and fitted.prior_variance[-1] < 0.4**2 / 2


def test_held_out_probabilities_are_those_of_a_fit_without_the_fold():
    table = Table.of(simulated(60, POOL) + simulated(30, POOL, 1, culprit=lambda _: 2, system="bank"))
    folds = split(table.tasks)
    fitted, quick = Bayesian().fit_and_hold_out(table, folds)
    exact, in_sample, quick = (
        -np.log(each[table.culprits]).mean()
        for each in (Bayesian().held_out(table, folds), fitted.predict(table), quick)
    )
    assert abs(quick - exact) < (exact - in_sample) / 3


def test_a_fit_without_a_newer_feature_still_applies():
    table = Table.of(simulated(40, POOL))
    stored = Bayesian(habits=False).fit(table).model_dump()
    [weights], place = stored["systems"].values(), stored["features"].index("support")
    weights["mean"][place] = 0
    expected = Bayesian.model_validate(stored).predict(table)
    for values in stored["features"], weights["mean"], weights["covariance"], *weights["covariance"]:
        del values[place]
    assert Bayesian.model_validate(stored).predict(table) == pytest.approx(expected)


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
    weights = JudgeWeights.of(Table.of(cases))
    assert [weights.twins(judge) for judge in "abc"] == [["echo"], [], ["d"]]


def test_a_cascade_is_calibrated_as_a_cascade():
    def cascade(seed):
        """The cheap judge is right whenever it is sure, and only otherwise is the dear one asked."""
        cases = []
        for number, (run, (cheap, dear)) in enumerate(simulated(300, {"cheap": 0.0, "dear": 0.5}, seed)):
            unsure = [verdict("cheap", cheap.step, 0.5), verdict("dear", dear.step, 0.9, stage=1)]
            cases.append(Case(run, unsure if number % 2 else [verdict("cheap", run.label.step, 0.8)]))
        return cases

    for part in cascade(1)[::2], cascade(1)[1::2]:
        accuracy, stated, _ = measured(Bayesian(), cascade(0), part)
        assert stated == pytest.approx(accuracy, abs=0.1)


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 7), st.integers(0, 9))
def test_folds_partition_the_cases_and_never_split_a_task(tasks, count, seed):
    tasks = np.array(tasks)
    folds = split(tasks, count, seed)
    assert (np.sum(folds, axis=0) == 1).all() and all(fold.any() for fold in folds)
    assert not any(set(tasks[fold]) & set(tasks[~fold]) for fold in folds)


def test_twins_of_twins_share_one_voice_and_a_free_judge_has_less():
    cases = simulated(30, dict.fromkeys(["a", "c", "rules"], 0.3))
    for _, verdicts in cases:
        verdicts.append(verdict("b", verdicts[0].step, 0.5, model="one"))  # it picks as a does
        verdicts[1].model, verdicts[2].weight = "one", 0.2
    weights = JudgeWeights.of(Table.of(cases))
    assert weights.twins("a") == ["b", "c"]
    assert (weights.shares[:3].sum(), weights.shares[3]) == pytest.approx((1, 0.2))


@given(st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=5), min_size=1, max_size=5))
def test_running_maxima_start_afresh_in_each_trace(traces):
    layout = Layout(np.array([len(values) for values in traces]))
    expected = [max(values[:step], default=0) for values in traces for step in range(len(values))]
    assert layout.most_before(np.concatenate(traces)[:, None]).ravel() == pytest.approx(expected)


def test_a_step_set_counts_the_new_case_among_the_ranks_and_charges_for_each_step():
    assert conformal.limit(np.arange(1.0, 11), 0.8) == pytest.approx(9)
    assert conformal.limit(np.arange(1.0, 9), 0.9) is None
    assert conformal.scores(np.array([0.2, 0.7, 0.1]), Layout(np.array([3]))) == pytest.approx(
        [0.71, 0, 0.92]
    )

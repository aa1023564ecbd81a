import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlocate.model import Rerun
from agentlocate.replay.priors import LUCK, RATES, Experience, Priors
from agentlocate.replay.search import Search


def search(prior, passes, points=None, turns=None, fixes=None, priors=None):
    steps, reruns = len(prior), []
    points = range(steps + 1) if points is None else points
    while True:
        state = Search(prior, points, turns or range(steps), fixes or {}, reruns, priors or Priors())
        if len(reruns) == 40 or not (trial := state.next_trial()):
            return state
        reruns.append(Rerun(step=trial.step, fix=trial.fix, passed=passes(*trial)))


def peaked(steps, at, probability=0.9):
    return [(1 - probability) / steps + probability * (step == at) for step in range(steps)]


@given(st.integers(1, 40), st.data())
def test_a_reliable_system_gives_up_its_culprit_whatever_the_pool_says(steps, data):
    culprit, blamed = (data.draw(st.integers(0, steps - 1)) for _ in range(2))
    state = search(peaked(steps, blamed, 0.99), lambda step, fix: step <= culprit)
    outcome, probabilities, span = state.conclusion()
    assert (outcome, span) == ("confirmed", (culprit, culprit)) and sum(probabilities) == pytest.approx(1)
    assert {(culprit, True), (culprit + 1, False)} <= {(r.step, r.passed) for r in state.reruns}


@given(st.lists(st.booleans(), max_size=12))
def test_a_search_that_takes_reruns_one_by_one_ends_as_one_that_is_given_them_all(results):
    def start(reruns):
        return Search(peaked(10, 4, 0.5), range(11), range(10), {4: "mend", 6: "redo"}, reruns, Priors())

    state, reruns = start([]), []
    for passed in results:
        if trial := state.next_trial():
            reruns.append(Rerun(step=trial.step, fix=trial.fix, passed=passed))
            state.add(reruns[-1])
    assert (state.conclusion(), state.next_trial()) == (
        start(reruns).conclusion(),
        start(reruns).next_trial(),
    )


def test_a_pool_that_is_right_saves_reruns_and_a_long_run_needs_few():
    right, flat = (search(peaked(2000, 700, p), lambda step, fix: step <= 700) for p in (0.8, 0))
    assert len(right.reruns) <= 5 and flat.conclusion().steps == (700, 700) and len(flat.reruns) < 30


def test_a_run_that_never_passes_fails_from_the_start_and_one_that_always_does_is_flaky():
    never = search(peaked(10, 4), lambda step, fix: False, fixes={4: "mend"})
    assert never.conclusion().outcome == "fails-from-start" and any(rerun.fix for rerun in never.reruns)
    assert search(peaked(10, 4), lambda step, fix: True).conclusion().outcome == "flaky"


def test_only_a_fix_finds_a_fault_that_is_made_every_time():
    state = search(peaked(10, 2, 0.5), lambda step, fix: fix == "right", fixes={2: "wrong", 6: "right"})
    assert state.conclusion()[::2] == ("confirmed", (6, 6))


def test_steps_between_two_points_are_a_range_however_sure_the_pool_is():
    state = search(peaked(12, 5, 0.99), lambda step, fix: step <= 5, points=[0, 4, 8])
    assert state.conclusion()[::2] == ("narrowed", (4, 7))
    assert {rerun.step for rerun in state.reruns} <= {0, 4, 8}


def test_a_tools_result_belongs_to_the_turn_that_called_it():
    state = search(peaked(12, 5), lambda step, fix: step <= 5, points=[0, 4, 8], turns=[0, 4, 8])
    assert state.conclusion()[::2] == ("confirmed", (4, 4))


@pytest.mark.parametrize(("rate", "luck", "pool_is_right"), [(0.35, 0.0, True), (0.8, 0.08, False)])
def test_searches_learn_the_systems_rate_its_luck_and_the_pools_worth(rate, luck, pool_is_right):
    experience, draw = Experience(), random.Random(0)
    for _ in range(60):
        state = search(
            peaked(12, 6 if pool_is_right else 2),
            lambda step, fix: draw.random() < (rate if step <= 6 else luck),
            priors=experience.priors(),
        )
        experience.add(state.likelihood)
    learned = experience.priors()
    assert RATES[np.argmax(learned.rates)] == rate and (learned.distrust < 0.3) == pool_is_right
    assert (np.argmax(learned.luck) == len(LUCK) - 1) == bool(luck)


def test_failing_from_the_start_is_seen_and_not_inferred_from_other_runs():
    hopeless = Priors(rates=[0.94] + [0.01] * 6)
    state = search(peaked(10, 4), lambda step, fix: False, priors=hopeless)
    assert state.conclusion().outcome == "fails-from-start"
    assert sum(rerun.step == 0 for rerun in state.reruns) >= 6
    for reruns in state.reruns[:2], [*state.reruns, Rerun(step=9, passed=True)]:
        other = Search(peaked(10, 4), range(11), range(10), {}, reruns, hopeless)
        assert other.conclusion().outcome == "narrowed"


def test_reruns_that_all_fail_blame_no_request_but_may_blame_turns_that_cannot_be_rerun():
    prior, turns = peaked(10, 4, 0.1), range(1, 10)
    state = search(prior, lambda step, fix: False, points=range(1, 11), turns=turns)
    assert state.conclusion()[:2] == ("fails-from-start", pytest.approx(prior))
    state = search(prior, lambda step, fix: False, points=range(4, 11), turns=turns)
    assert sum(state.conclusion().probabilities[:4]) > 0.5


def test_a_fix_is_compared_with_a_rerun_without_it():
    state = search(peaked(10, 4), lambda step, fix: step <= 4, fixes={4: "mend"})
    assert {rerun.fix for rerun in state.reruns if rerun.step == 4} == {"mend", None}

"""Finds the culprit from reruns: a binary search whose answers are noisy. Pure arithmetic, no I/O.

The points where the system can resume cut a run into blocks. With the culprit in block b, a rerun from
point i passes with probability

    rate    if i < b    (the culprit is run again)
    luck    otherwise   (it is kept, so only luck or a wrong grade passes)

`rate` and `luck` are unknown, so the posterior is over (block, rate, luck, whether the block's fix works).
A rate of 0 is a fault that the system makes every time, which only a working fix can locate.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlocate.model.replay import Outcome, Rerun
from agentlocate.replay.priors import LUCK, RATES, Floats, Priors

SURE = 0.9
_FIX_WORKS = 0.5
_FIXED_RATE = 0.85  # the least pass rate under a fix that works
_UNHARMED = 0.6  # the share of its pass rate that a system keeps under advice that misses the fault
_FLAKY = 0.02  # the prior that a run passes even from its end
_REQUEST = 0.02  # the prior, where the pool is no guide, that the fault comes before any agent's turn
_FAILURES_AFTER = 2
_FAILURES_FROM_START = 6
_FIX_TRIALS = 2  # of the confirmed step's fix
_MOST_COMPARED = 24  # points whose information is worked out for each choice
_LEAST_INFORMATION = 1e-3
_QUANTILES = np.linspace(0.01, 0.99, _MOST_COMPARED)

# What is unknown besides the block, with one entry for each combination.
_RATE, _LUCK, _WORKS = (axis.ravel() for axis in np.meshgrid(RATES, LUCK, [False, True], indexing="ij"))
_HARMED_RATE = np.maximum(_RATE * _UNHARMED, _LUCK)
# What a rerun can do with the culprit. Each has a row of `_CHANCES`: that the rerun then passes.
_KEPT, _RUN_AGAIN, _MISADVISED, _ADVISED = range(4)
_CHANCES = np.array(
    [
        _LUCK,
        np.maximum(_RATE, _LUCK),
        _HARMED_RATE,
        np.where(_WORKS, np.maximum(_RATE, _FIXED_RATE), _HARMED_RATE),
    ]
)


class Trial(NamedTuple):
    """A rerun to make."""

    step: int
    fix: str | None = None


class Conclusion(NamedTuple):
    """`steps` is the shortest range that holds the culprit at `SURE`, where the reruns point to one."""

    outcome: Outcome
    probabilities: list[float]
    steps: tuple[int, int] | None


class Search:
    """What the reruns so far say about one trace.

    `points` are the steps that the system can resume from; `len(prior)` is the run's end. `turns` are the
    steps in which an agent acted: a block is confirmed at a step only if it holds no more than one of them.
    """

    def __init__(
        self,
        prior: Sequence[float],
        points: Collection[int],
        turns: Collection[int],
        fixes: Mapping[int, str],
        reruns: Sequence[Rerun],
        priors: Priors,
        broken: Collection[Trial] = (),
    ) -> None:
        self.reruns: list[Rerun] = []
        self._usable = set(points) - {trial.step for trial in broken if trial.fix is None}
        self._points = np.array(sorted({*self._usable, *(rerun.step for rerun in reruns)}), dtype=int)
        self._fixes = {s: fix for s, fix in fixes.items() if s in self._usable and (s, fix) not in broken}
        self._steps = len(prior)
        self._block = np.searchsorted(self._points, np.arange(self._steps), side="right")
        self._blocks = np.arange(len(self._points) + 1)
        self._turns = np.isin(np.arange(self._steps), list(turns))
        self._prior = np.asarray(prior, dtype=float)
        self._starts_at_first_turn = not self._turns[self._block == 0].any()
        self._within = self._shares_within_blocks(self._prior)

        fixable = np.isin(self._blocks, self._block[[*self._fixes, *(r.step for r in reruns if r.fix)]])
        # Where nothing that can be tried would ever pass, the block cannot be found out.
        self._findable = (self._blocks[:, None] > 0) & ((_RATE > 0) | (fixable[:, None] & _WORKS))
        self._likelihood = np.tile(np.where(_WORKS, _FIX_WORKS, 1 - _FIX_WORKS), (len(self._blocks), 1))
        self._guides = self._block_priors(self._prior)
        blocks = np.array([1 - priors.distrust, priors.distrust]) @ self._guides
        self._joint_prior = np.outer(blocks, np.outer(priors.rates, priors.luck).repeat(2))
        self.add(*reruns)

    def add(self, *reruns: Rerun) -> None:
        """Takes in the results of trials that this search asked for."""
        for rerun in reruns:
            [chance] = _CHANCES[self._treatments([Trial(rerun.step, rerun.fix)])]
            self._likelihood *= chance if rerun.passed else 1 - chance
            self._likelihood /= self._likelihood.max()
        self.reruns += reruns
        posterior = self._joint_prior * self._likelihood
        self._posterior: Floats = posterior / posterior.sum()
        self._answers = (self._posterior * self._findable).sum(axis=1)
        self._answers[0] = max(self._posterior.sum() - self._answers.sum(), 0)

    @property
    def likelihood(self) -> Floats:
        """Of the reruns, as `Experience` takes it."""
        return np.asarray((self._guides @ self._likelihood).reshape(2, len(RATES), len(LUCK), 2).sum(axis=3))

    def next_trial(self) -> Trial | None:
        """The most informative rerun, or None when no more are needed."""
        if (block := self._settled()) is not None:
            wanted = self._missing_proof(block) + self._untried_fix(block)
            return next((trial for trial in wanted if trial.step in self._usable), None)
        trials = [Trial(step) for step in self._promising()]
        trials += [Trial(step, fix) for step, fix in self._fixes.items()]
        information = self._information(trials)
        return trials[information.argmax()] if information.max(initial=0) > _LEAST_INFORMATION else None

    def conclusion(self) -> Conclusion:
        probabilities = self._posterior.sum(axis=1)[self._block] * self._within
        probabilities /= probabilities.sum()
        block, listed = self._settled(), probabilities.tolist()
        if block == 0 and not self._missing_proof(block):
            # Reruns that all fail do not say which turn is wrong, and are no sign that the request is.
            shares = (self._prior / self._prior.sum()).tolist() if self._starts_at_first_turn else listed
            return Conclusion("fails-from-start", shares, None)
        if block is not None and block > self._block[-1]:
            return Conclusion("flaky", listed, None)
        steps = _shortest_range(probabilities)
        proven = block is not None and not self._missing_proof(block)
        alone = np.count_nonzero(self._within[self._block == block]) == 1
        return Conclusion("confirmed" if proven and alone else "narrowed", listed, steps)

    def _settled(self) -> int | None:
        """The answer that is `SURE`, if any: a block, or 0 for a run that fails from the start."""
        block = int(self._answers.argmax())
        if block == 0 and any(rerun.passed for rerun in self.reruns):
            return None
        return block if self._answers[block] >= SURE else None

    def _missing_proof(self, block: int) -> list[Trial]:
        """However sure the pool is, a rerun from the culprit must have passed, and two after it failed.

        However many other runs fail from the start, this one must have been seen to.
        """
        own, following = (
            self._points[max(block - 1, 0) : block].tolist(),
            self._points[block : block + 1].tolist(),
        )
        seen = Counter((rerun.step, rerun.passed) for rerun in self.reruns)
        missing = [Trial(step, self._fixes.get(step)) for step in own if (step, True) not in seen]
        needed = _FAILURES_AFTER if block else _FAILURES_FROM_START
        return missing + [Trial(step) for step in following if seen[step, False] < needed]

    def _untried_fix(self, block: int) -> list[Trial]:
        """A rerun without the fix is the control: many a step comes out right by itself the next time."""
        tried = Counter((rerun.step, bool(rerun.fix)) for rerun in self.reruns)
        steps = [step for step in self._fixes if self._block[step] == block]
        fixed = [Trial(step, self._fixes[step]) for step in steps if tried[step, True] < _FIX_TRIALS]
        return fixed + [Trial(step) for step in steps if not tried[step, False]]

    def _treatments(self, trials: Sequence[Trial]) -> NDArray[np.intp]:
        """What each trial does with a culprit in each block."""
        firsts = self._points.searchsorted([trial.step for trial in trials])[:, None] + 1
        has_fix = np.array([trial.fix is not None for trial in trials])[:, None]
        advised = np.where(self._blocks == firsts, _ADVISED, _MISADVISED)
        return np.where(self._blocks < firsts, _KEPT, np.where(has_fix, advised, _RUN_AGAIN))

    def _information(self, trials: Sequence[Trial]) -> Floats:
        """The mutual information of each rerun's result and the answer."""
        treated = self._blocks, self._treatments(trials)
        passes = ((self._posterior * self._findable) @ _CHANCES.T)[treated]
        passes[:, 0] = ((self._posterior * ~self._findable) @ _CHANCES.T)[treated].sum(axis=1)
        both = np.array([passes, np.maximum(self._answers - passes, 0)])  # by result, trial and answer
        return (
            _entropy(self._answers, axis=0) + _entropy(both.sum(axis=2), axis=0) - _entropy(both, axis=(0, 2))
        )

    def _promising(self) -> list[int]:
        """The points on either side of the blocks that cut the posterior into equal parts."""
        below = self._posterior.sum(axis=1).cumsum()
        blocks = np.searchsorted(below, _QUANTILES)
        near = {0, *blocks.tolist(), *(blocks - 1).tolist()}
        steps = [int(self._points[index]) for index in sorted(near) if 0 <= index < len(self._points)]
        return [step for step in steps if step in self._usable]

    def _block_priors(self, prior: Floats) -> Floats:
        """Two rows: if the pool is a guide, and if it is none."""
        size = len(self._blocks)
        held = np.bincount(self._block, minlength=size) > 0
        weights = np.stack([np.bincount(self._block, prior, size), held / held.sum()])
        if self._starts_at_first_turn:
            weights[1, 0] = min(weights[1, 0], _REQUEST)
        if not held[-1]:
            weights[:, -1] = _FLAKY
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _shares_within_blocks(self, prior: Floats) -> Floats:
        """Reruns cannot tell a block's steps apart. Its turns share it, by the pool's opinion in part."""
        has_turn = np.bincount(self._block, self._turns)[self._block] > 0
        eligible = np.where(has_turn, self._turns, True).astype(float)

        def shares(weights: Floats) -> Floats:
            return np.asarray(weights / np.bincount(self._block, weights)[self._block])

        return (shares(eligible * (prior + 1e-9)) + shares(eligible)) / 2


def _entropy(probabilities: Floats, axis: int | tuple[int, int]) -> Floats:
    """Loading scipy for this would take longer than a small replay does."""
    return np.asarray(-(probabilities * np.log(probabilities + 1e-300)).sum(axis=axis))


def _shortest_range(probabilities: Floats) -> tuple[int, int]:
    total = np.concatenate([[0], probabilities.cumsum()])
    ends = np.searchsorted(total, total[:-1] + SURE - 1e-9)
    lengths = np.where(ends < len(total), ends - np.arange(len(ends)), len(total))
    first = int(lengths.argmin())
    return first, int(ends[first]) - 1

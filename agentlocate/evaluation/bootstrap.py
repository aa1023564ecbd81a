"""Intervals that resample whole tasks, since the runs of one task rise and fall together."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from agentlocate.fusion.layout import Bools, Floats, Ints

RESAMPLES = 1000


class Estimate(BaseModel, frozen=True):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """From a figure on the data as it is, followed by the same figure on each resample."""
        low, high = np.quantile(draws, [0.025, 0.975])
        return cls(value=draws[0], low=min(low, draws[0]), high=max(high, draws[0]))


class Bootstrap:
    """One set of resamples. The mean of a difference between two methods' values is a paired difference."""

    def __init__(self, tasks: Ints, seed: int = 0) -> None:
        distinct, self._task = np.unique(tasks, return_inverse=True)
        rng, count = np.random.default_rng(seed), len(distinct)
        self._draws = np.ones((RESAMPLES + 1, count))
        for draw in self._draws[1:]:
            draw[:] = np.bincount(rng.integers(count, size=count), minlength=count)
        self._imagined = rng.gamma(0.5, size=(2, RESAMPLES + 1))
        self._imagined[:, 0] = 0
        self._sizes = self._totals(np.ones(len(tasks)))

    def means(self, values: Floats | Bools) -> Floats:
        """The mean of one value a case: first on the data as it is, then on each resample."""
        return self._totals(values) / self._sizes

    def mean(self, values: Floats | Bools) -> Estimate:
        """The mean of one value a case."""
        return Estimate.of(self.means(values))

    def share(self, hits: Floats | Bools) -> Estimate:
        """The mean of values from 0 to 1, such as an accuracy."""
        return self._bounded(self._totals(hits), self._sizes, least=0)

    def share_among(self, hits: Floats, chosen: Floats) -> Estimate | None:
        """The total of `hits` as a share of that of `chosen`; None if none was chosen."""
        return self._bounded(self._totals(hits), self._totals(chosen), least=0) if chosen.any() else None

    def lead(self, differences: Floats) -> Estimate:
        """The mean of values from -1 to 1, such as one method's hits less another's."""
        return self._bounded(self._totals(differences), self._sizes, least=-1)

    def ratio(self, values: Floats, weights: Floats) -> Estimate | None:
        """The total of `values` over that of `weights`; None if the latter is 0."""
        above, below = self._totals(values), self._totals(weights)
        return Estimate.of(above[below > 0] / below[below > 0]) if below[0] > 0 else None

    def _totals(self, values: Floats | Bools) -> Floats:
        return self._draws @ np.bincount(self._task, values)

    def _bounded(self, totals: Floats, sizes: Floats, least: float) -> Estimate:
        """Every resample of a perfect record is perfect, so half a case is added at each bound (Jeffreys)."""
        best, worst = self._imagined
        return Estimate.of((totals + best + least * worst) / (sizes + best + worst))

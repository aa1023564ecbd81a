"""Cross-validates pools, and the choice among them, on one set of folds."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from agentlocate.evaluation.crossval import answered
from agentlocate.evaluation.outcomes import Marker, Outcomes
from agentlocate.evaluation.tradeoff.results import Measure
from agentlocate.evaluation.tradeoff.search import Score
from agentlocate.evaluation.tradeoff.simulation import Lineup, Simulator
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.methods import Method
from agentlocate.fusion.predictor import Predictor
from agentlocate.fusion.voting import Consensus

# Most fits serve only to repeat the choice in each fold. This keeps their time from growing.
MOST_TO_COMPARE = 300


class _Split(NamedTuple):
    train: Bools
    test: Bools
    marker: Marker
    predictor: Predictor  # knows which systems the other cases can calibrate


class Trials:
    """The inner folds of a nested cross-validation are the other outer ones, so each fit serves two."""

    def __init__(self, simulator: Simulator, aggregator: Method, folds: list[Bools]) -> None:
        self.simulator = simulator
        self.folds = folds
        self._aggregator = aggregator
        self._split = cache(self._make_split)
        self._marks = cache(self._mark)

    def outcomes(self, lineup: Lineup, without: int | None = None) -> Outcomes:
        """Each case marked by a fit that saw neither its fold nor the fold `without`, whose marks are 0."""
        marks = np.zeros((len(Outcomes._fields), 1, len(self.simulator.table)))
        for index, fold in enumerate(self.folds):
            if index != without:
                held_out = frozenset({index} if without is None else {index, without})
                marks[..., fold] = self._marks(lineup, held_out)[..., fold[self._split(held_out).test]]
        return Outcomes(*marks)

    def scores(self, lineups: Iterable[Lineup], by: Measure, without: int | None = None) -> list[Score]:
        """The loss is the number of wrong steps."""
        fair = self.simulator.table.measurable
        return [
            Score(
                self.simulator.price(each, by), (1 - self.outcomes(each, without).step[0, fair]).sum(), each
            )
            for each in lineups
        ]

    def mixed(self, lineups: list[Lineup]) -> Outcomes:
        """Each fold marked with a pool of its own."""
        marks = np.empty((len(Outcomes._fields), 1, len(self.simulator.table)))
        for index, (fold, lineup) in enumerate(zip(self.folds, lineups, strict=True)):
            marks[..., fold] = self._marks(lineup, frozenset({index}))
        return Outcomes(*marks)

    def _make_split(self, held_out: frozenset[int]) -> _Split:
        table = self.simulator.table
        test = np.any([self.folds[index] for index in held_out], axis=0)
        train = thinned(~test) if len(held_out) > 1 else ~test
        return _Split(
            train, test, Marker(table.where(test)), Predictor.fit(table.where(train), Consensus())[0]
        )

    def _mark(self, lineup: Lineup, held_out: frozenset[int]) -> Floats:
        train, test, marker, predictor = self._split(held_out)
        view = self.simulator.view(lineup)
        if len(held_out) == 1:
            predictor, _ = Predictor.fit(view.where(train), self._aggregator, ranking_only=True)
        elif predictor.limits:  # it serves only to choose, so it skips the check that keeps the pool's order
            regulars = [place.judge for place in lineup if not place.stage]
            learned = {"aggregator": self._aggregator.fit(view.where(train)), "regulars": regulars}
            predictor = predictor.model_copy(update=learned)
        table = view.where(test)
        prediction = predictor.predict(table)
        heard = answered(table, prediction) if lineup else prediction.fitted
        return np.array(marker.mark(prediction.probabilities, heard))


def thinned(cases: Bools) -> Bools:
    """These cases or, of many, a fixed random sample."""
    order = np.random.default_rng(0).permutation(len(cases))
    sample = np.zeros_like(cases)
    sample[order[cases[order]][:MOST_TO_COMPARE]] = True
    return sample

"""A fitted aggregator that knows where it applies. Elsewhere it falls back on the consensus."""

from collections import Counter
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from agentlocate.fusion import conformal
from agentlocate.fusion.folds import split
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.methods import Method
from agentlocate.fusion.systems import LEAST_TRACES, OTHER
from agentlocate.fusion.table import Table
from agentlocate.fusion.voting import Consensus


class Prediction(NamedTuple):
    """What is said about the cases of a table."""

    probabilities: Floats  # a step
    in_set: Bools  # a step; all False in a case that has no step set
    fitted: Bools  # a case: whether the fit applied to it


class Predictor(BaseModel, frozen=True, allow_inf_nan=False):
    """Exactly this runs both in `attribute --calibration` and on each fold of `evaluate`."""

    coverage: float = Field(gt=0, lt=1)
    limits: dict[str, float | None]  # the systems that it applies to, each with the limit of its step sets
    regulars: list[str]  # the judges that answered on most cases
    aggregator: Method

    @classmethod
    def fit(cls, table: Table, aggregator: Method, coverage: float = 0.9) -> tuple[Self, Floats | None]:
        """If labels were used, also the held-out probabilities. Every case must then have one."""
        conformal.labels_needed(coverage)
        counts = Counter(table.systems.tolist())
        systems = [name for name, count in counts.most_common() if count >= LEAST_TRACES and name != OTHER]
        folds = split(table.tasks)
        if not systems or len(folds) < 2:
            return cls(coverage=coverage, limits={}, regulars=[], aggregator=Consensus()), None
        usual = 2 * table.answered.sum(axis=0) > table.judged.sum()
        regulars = [
            j.name for j, answers in zip(table.judges, usual, strict=True) if answers and j.stage == 0
        ]
        limits: dict[str, float | None] = dict.fromkeys(systems)
        if not aggregator.uses_labels:
            fitted = aggregator.fit(table)
            return cls(coverage=coverage, limits=limits, regulars=regulars, aggregator=fitted), None
        fitted, held_out = aggregator.fit_and_hold_out(table, folds)
        scores = conformal.scores(held_out, table.layout)[table.culprits]
        fair = table.measurable & table.judged
        for system in systems:
            limits[system] = conformal.limit(scores[fair & (table.systems == system)], coverage)
        return cls(coverage=coverage, limits=limits, regulars=regulars, aggregator=fitted), held_out

    def predict(self, table: Table) -> Prediction:
        """The fit applies to its own systems, when at least half of its regular judges have answered."""
        layout = table.layout
        regular = np.array([judge.name in self.regulars for judge in table.judges], dtype=bool)
        fitted = 2 * table.answered[:, regular].sum(axis=1) >= len(self.regulars)
        fitted &= [system in self.limits for system in table.systems.tolist()]
        probabilities = np.empty(len(layout.trace))
        for cases, aggregator in ((fitted, self.aggregator), (~fitted, Consensus())):
            if cases.any():
                probabilities[cases[layout.trace]] = aggregator.predict(table.where(cases))
        limits = np.array([self.limits.get(system) or -1 for system in table.systems.tolist()])
        in_set = conformal.scores(probabilities, layout) <= np.where(fitted, limits, -1)[layout.trace]
        return Prediction(probabilities, in_set, fitted)

"""The default: as much of the Bayesian and of the isotonic fit as held-out tasks bear out.

    P(step s) ∝ (w bayesian[s] + (1 - w) isotonic[s]) ** t

The weight w and the temperature t are fitted to predictions that are cross-validated within the training data.
"""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from agentlocate.fusion.aggregator import Aggregator
from agentlocate.fusion.bayesian import Bayesian
from agentlocate.fusion.folds import split
from agentlocate.fusion.isotonic import Isotonic
from agentlocate.fusion.layout import Bools, Floats, Layout
from agentlocate.fusion.logit import fit_few
from agentlocate.fusion.table import Table

WEIGHTS = np.linspace(0.01, 0.99, 50)
TEMPERATURE_DEVIATION = 0.15


class Mix(BaseModel, frozen=True, allow_inf_nan=False):
    """How to combine the two fits."""

    weight: float = Field(0.5, ge=0, le=1)
    temperature: float = 1.0

    @classmethod
    def fit(cls, bayesian: Floats, isotonic: Floats, table: Table) -> Self:
        """The weight is a posterior mean, which few labels leave near a half."""
        mixed = np.outer(WEIGHTS, bayesian[table.culprits]) + np.outer(1 - WEIGHTS, isotonic[table.culprits])
        evidence = np.log(mixed).sum(axis=1)
        weight = float(np.average(WEIGHTS, weights=np.exp(evidence - evidence.max())))
        scores = np.log(weight * bayesian + (1 - weight) * isotonic)[:, None]
        [temperature] = fit_few(scores, table.layout, table.culprits, np.ones(1), TEMPERATURE_DEVIATION)
        return cls(weight=weight, temperature=temperature)

    def __call__(self, bayesian: Floats, isotonic: Floats, layout: Layout) -> Floats:
        mixed = self.weight * bayesian + (1 - self.weight) * isotonic
        return layout.softmax(self.temperature * np.log(mixed))


class Blend(Aggregator, frozen=True):
    """Needs cases of at least two tasks."""

    uses_labels: ClassVar[bool] = True
    method: Literal["blend"] = "blend"
    mix: Mix = Mix()
    isotonic: Isotonic = Isotonic()
    bayesian: Bayesian = Bayesian()

    def fit(self, table: Table) -> Self:
        return self.fit_and_hold_out(table, split(table.tasks))[0]

    def fit_and_hold_out(self, table: Table, folds: list[Bools]) -> tuple[Self, Floats]:
        bayesian, first = self.bayesian.fit_and_hold_out(table, folds)
        isotonic, second = self.isotonic.fit_and_hold_out(table, folds)
        probabilities = np.empty(len(first))
        for test in folds:
            rows = test[table.layout.trace]
            mix = Mix.fit(first[~rows], second[~rows], table.where(~test))
            probabilities[rows] = mix(first, second, table.layout)[rows]
        learned = {"mix": Mix.fit(first, second, table), "isotonic": isotonic, "bayesian": bayesian}
        return self.model_copy(update=learned), probabilities

    def predict(self, table: Table) -> Floats:
        return self.mix(self.bayesian.predict(table), self.isotonic.predict(table), table.layout)

    def spread(self, table: Table) -> Floats:
        return self.bayesian.spread(table)

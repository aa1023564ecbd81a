"""Maps each judge's scores to probabilities by a rising curve, then pools them.

    P(step s) ∝ (sum_j w[j] curve[j](blame[j, s])) ** t

The weights w favour the judges that were right most often, and the temperature t undoes the pool's caution.
"""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel

from agentlocate.fusion.aggregator import Aggregator
from agentlocate.fusion.layout import Bools, Floats, Layout
from agentlocate.fusion.logit import fit_few
from agentlocate.fusion.panel import Panel
from agentlocate.fusion.table import Table

# An isotonic curve overfits until it has seen about this many right answers; Platt's has two parameters.
LEAST_HITS = 100
PLATT_KNOTS = np.linspace(0, 1, 21) ** 2
MOST_BLAME = 0.98


class Curve(BaseModel, frozen=True, allow_inf_nan=False):
    """The chance that a step is the culprit, by the blame that a judge gave it, as (blame, chance) knots."""

    knots: list[tuple[float, float]]

    @classmethod
    def fit(cls, blame: Floats, right: Bools) -> Self:
        """From the steps that the judge named."""
        x, y = _isotonic(blame, right) if right.sum() >= LEAST_HITS else _platt(blame, right)
        return cls(knots=list(zip(x.round(6).tolist(), y.round(6).tolist(), strict=True)))

    def __call__(self, blame: Floats) -> Floats:
        x, y = np.array(self.knots).T
        return np.where(blame > 0, np.interp(blame, x, y), 0.0)


class Isotonic(Aggregator, frozen=True):
    """Knows nothing of the steps themselves, so it is the safer fit when the judges are strong."""

    uses_labels: ClassVar[bool] = True
    method: Literal["isotonic"] = "isotonic"
    panel: Panel = Panel()
    curves: list[Curve] = []
    temperature: float = 1.0

    def fit(self, table: Table) -> Self:
        right = table.layout.step == table.labels[table.layout.trace]
        curves = [Curve.fit(blame[blame > 0], right[blame > 0]) for blame in table.blame.T]
        fitted = self.model_copy(update={"panel": Panel.of(table, labelled=True), "curves": curves})
        scores = np.log(fitted._pooled(table))[:, None]
        [temperature] = fit_few(scores, table.layout, table.culprits, np.ones(1), deviation=0.3)
        return fitted.model_copy(update={"temperature": float(temperature)})

    def predict(self, table: Table) -> Floats:
        return table.layout.softmax(self.temperature * np.log(self._pooled(table)))

    def _pooled(self, table: Table) -> Floats:
        layout = table.layout
        blame, weights, _ = self.panel.votes(table)
        pooled = np.zeros(len(blame))
        for curve, shares, weight in zip(self.curves, blame.T, weights.T, strict=True):
            chances = curve(shares)
            pooled += weight * chances / np.maximum(layout.sum(chances) / MOST_BLAME, 1)[layout.trace]
        return layout.with_doubt(pooled)


def _isotonic(blame: Floats, right: Bools) -> tuple[Floats, Floats]:
    from sklearn.isotonic import IsotonicRegression

    curve = IsotonicRegression().fit(blame, right)
    # A slight slope keeps the judge's own order where the curve is flat.
    return curve.X_thresholds_, 0.99 * curve.y_thresholds_ + 0.01 * curve.X_thresholds_


def _platt(blame: Floats, right: Bools) -> tuple[Floats, Floats]:
    """A logistic regression is a logit between two choices, here with a prior that doubts the judge a little."""
    features = np.zeros((2 * len(blame), 2))
    features[1::2] = _line(blame)
    pairs = Layout(np.full(len(blame), 2))
    offset, slope = weights = np.array([-0.5, 0.7])
    if len(blame):
        offset, slope = fit_few(features, pairs, pairs.starts + right, weights, deviation=0.7)
    if slope < 0:  # the curve must not fall
        offset, slope = offset + slope * _line(blame)[:, 1].mean(), 0.0
    return PLATT_KNOTS, 1 / (1 + np.exp(-_line(PLATT_KNOTS) @ [offset, slope]))


def _line(blame: Floats) -> Floats:
    stated = np.clip(blame, 1 - MOST_BLAME, MOST_BLAME)
    return np.column_stack([np.ones(len(blame)), np.log(stated / (1 - stated))])

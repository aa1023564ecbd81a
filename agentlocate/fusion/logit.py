"""A conditional logit: the softmax of a linear score over the steps of a trace, with a Gaussian prior."""

from collections.abc import Sequence
from operator import sub
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agentlocate.fusion.layout import Bools, Floats, Ints, Layout
from agentlocate.fusion.threads import one_thread

Singles = NDArray[np.float32]

MOST_ROUNDS = 30
MOST_HALVINGS = 40
TUNING_ROUNDS = range(1, 6)
# How many well-determined weights a group needs before the data outvotes its stated variance.
VARIANCE_INERTIA = 2


class Prior(NamedTuple):
    """Of one weight. The deviations of the weights in a `group` are scaled together to suit the data."""

    mean: float
    deviation: float
    group: str | None = None


class Block(NamedTuple):
    """Some traces, and which of the weights their features take.

    A row of `features` is a feature, so that the steps of a trace lie side by side in memory. Moving them
    takes most of a fit's time, and single precision halves that.
    """

    features: Singles
    columns: Ints
    layout: Layout
    culprits: Ints

    @classmethod
    def of(cls, features: Floats, layout: Layout, culprits: Ints) -> Self:
        """From one column a feature, which take the first weights."""
        return cls(features.T.astype(np.float32, order="C"), np.arange(features.shape[1]), layout, culprits)

    def where(self, keep: Bools) -> Self:
        """Some of the traces."""
        layout, labels = Layout(self.layout.sizes[keep]), (self.culprits - self.layout.starts)[keep]
        features = self.features.compress(keep[self.layout.trace], axis=1)
        return type(self)(features, self.columns, layout, layout.starts + labels)


class Posterior(NamedTuple):
    """Laplace's approximation, and the prior variances that it was found under."""

    mean: Floats
    covariance: Floats
    prior_variance: Floats


class _Likelihood(NamedTuple):
    """A log likelihood, with its derivatives in the weights. All three add up over traces."""

    value: float
    gradient: Floats
    curvature: Floats


@one_thread()
def fit_logit(blocks: Sequence[Block], priors: Sequence[Prior]) -> Posterior:
    """The prior variances of each group are tuned on the way."""
    centre = np.array([prior.mean for prior in priors], dtype=float)
    stated = np.array([prior.deviation**2 for prior in priors], dtype=float)
    groups = np.unique(["", *(prior.group or "" for prior in priors)], return_inverse=True)[1][1:]
    mean, curvature, variance = _newton(blocks, centre, stated, centre, _likelihood(blocks, centre), groups)
    return Posterior(mean, np.linalg.inv(curvature).astype(float, copy=False), variance)


@one_thread()
def fit_without_each(
    folds: Sequence[Sequence[Block]], priors: Sequence[Prior], whole: Posterior
) -> list[Floats]:
    """For each fold, the weights that the others give.

    `whole` is the fit to all the folds together. These start from it, and keep its variances.
    """
    centre = np.array([prior.mean for prior in priors], dtype=float)
    starts, means = [_likelihood(fold, whole.mean) for fold in folds], []
    totals = [sum(parts) for parts in zip(*starts, strict=True)]
    for fold, own in zip(folds, starts, strict=True):
        others = [block for other in folds if other is not fold for block in other]
        start = _Likelihood._make(map(sub, totals, own))
        means.append(_newton(others, centre, whole.prior_variance, whole.mean, start)[0])
    return means


def fit_temperature(scores: Floats, layout: Layout, culprits: Ints, deviation: float) -> float:
    """The factor by which to scale the scores, held near 1."""
    return float(fit_logit([Block.of(scores[:, None], layout, culprits)], [Prior(1, deviation)]).mean[0])


def fit_logistic(features: Floats, hits: Bools, priors: Sequence[Prior]) -> Floats:
    """The weights of a logistic regression, which is a logit between the features and a row of zeros."""
    pairs, choices = Layout(np.full(len(hits), 2)), np.zeros((2 * len(hits), len(priors)))
    choices[1::2] = features
    return fit_logit([Block.of(choices, pairs, pairs.starts + hits)], priors).mean


def _newton(
    blocks: Sequence[Block],
    centre: Floats,
    stated: Floats,
    weights: Floats,
    likelihood: _Likelihood,
    groups: Ints | None = None,
) -> tuple[Floats, Floats, Floats]:
    """The most probable weights, the curvature there, and the prior variances. `likelihood` is at `weights`.

    With `groups`, MacKay's updates move the stated variances towards the greatest evidence.
    """

    def loss(weights: Floats, likelihood: _Likelihood) -> float:
        return float(((weights - centre) ** 2 / variance).sum() / 2 - likelihood.value)

    variance = stated
    tuning = TUNING_ROUNDS if groups is not None and groups.any() else ()
    for round_ in range(MOST_ROUNDS):
        gradient = likelihood.gradient + (centre - weights) / variance
        curvature = likelihood.curvature + np.diag(1 / variance)
        move = np.linalg.solve(curvature, gradient)
        gain = move @ gradient
        if gain < 0.1 and round_ not in tuning:
            return weights + move, curvature, variance
        # A full step can overshoot only far from the optimum.
        limit = loss(weights, likelihood) if gain > 1 else np.inf
        for _ in range(MOST_HALVINGS):
            if loss(weights + move, likelihood := _likelihood(blocks, weights + move)) <= limit:
                break
            move /= 2
        weights = weights + move
        if groups is not None and round_ in tuning:
            determined = 1 - np.diag(np.linalg.inv(curvature)) / variance
            variance = stated * _scales(groups, (weights - centre) ** 2 / stated, determined)
    return weights, curvature, variance


def _likelihood(blocks: Sequence[Block], weights: Floats) -> _Likelihood:
    """The derivatives are the culprit's departure from its trace's mean features, and their covariance."""
    value, gradient, curvature = 0.0, np.zeros(len(weights)), np.zeros((len(weights), len(weights)))
    for features, columns, layout, culprits in blocks:
        if len(culprits):
            scores = weights[columns].astype(np.float32) @ features
            probabilities = layout.softmax(scores.astype(float)).astype(np.float32)
            means = np.add.reduceat(features * probabilities, layout.starts, axis=1)
            centred = means.repeat(layout.sizes, axis=1)
            np.subtract(features, centred, out=centred)
            value += np.log(probabilities[culprits]).sum(dtype=float)
            gradient[columns] += centred[:, culprits].sum(axis=1, dtype=float)
            centred *= np.sqrt(probabilities)
            curvature[columns[:, None], columns] += centred @ centred.T
    return _Likelihood(value, gradient, curvature)


def _scales(groups: Ints, squares: Floats, determined: Floats) -> Floats:
    """Group 0 holds the weights that have no group, whose variances stay as stated."""
    scale = (np.bincount(groups, squares) + VARIANCE_INERTIA) / (
        np.bincount(groups, determined) + VARIANCE_INERTIA
    )
    scale[0] = 1
    return np.asarray(scale[groups])

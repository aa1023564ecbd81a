"""A conditional logit: the softmax of a linear score over the steps of a trace, with a Gaussian prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentlocate.fusion.layout import Floats, Ints, Layout
from agentlocate.fusion.threads import one_thread

MOST_ROUNDS = 30
TUNING_ROUNDS = range(1, 6)
# How many well-determined weights a group needs before the data outvotes its stated variance.
VARIANCE_INERTIA = 2
FIXED = 0


class Block(NamedTuple):
    """Some traces, and which of the weights their features take."""

    features: Floats
    columns: Ints
    layout: Layout
    culprits: Ints


class Prior(NamedTuple):
    """The variances of each group but FIXED are scaled together to suit the data."""

    mean: Floats
    variance: Floats
    group: Ints


class Posterior(NamedTuple):
    """Laplace's approximation."""

    mean: Floats
    covariance: Floats


@one_thread()
def fit_logit(blocks: Sequence[Block], prior: Prior) -> Posterior:
    """Newton's method, with MacKay's updates of the prior variances towards the greatest evidence."""
    weights, variance = prior.mean, prior.variance
    for round_ in range(MOST_ROUNDS):
        gradient, curvature = (prior.mean - weights) / variance, np.diag(1 / variance)
        for features, columns, layout, culprits in blocks:
            probabilities = layout.softmax(features @ weights[columns])
            scaled = features * probabilities[:, None]
            expected = layout.sum(scaled)
            gradient[columns] += features[culprits].sum(axis=0) - expected.sum(axis=0)
            curvature[np.ix_(columns, columns)] += scaled.T @ features - expected.T @ expected
        covariance = np.linalg.inv(curvature).astype(float, copy=False)
        move = covariance @ gradient
        gain = move @ gradient
        # A full step can overshoot only far from the optimum.
        if gain > 1:
            loss = _loss(blocks, weights, prior.mean, variance)
            while _loss(blocks, weights + move, prior.mean, variance) > loss:
                move /= 2
        weights = weights + move
        if round_ in TUNING_ROUNDS and prior.group.any():
            variance = _tuned(prior, weights, determined=1 - np.diag(covariance) / variance)
        elif gain < 0.1:
            break
    return Posterior(weights, covariance)


def fit_few(features: Floats, layout: Layout, culprits: Ints, mean: Floats, deviation: float) -> Floats:
    """The most probable weights of a few features under a fixed prior."""
    count = len(mean)
    prior = Prior(mean, np.full(count, deviation**2), np.full(count, FIXED))
    return fit_logit([Block(features, np.arange(count), layout, culprits)], prior).mean


def _loss(blocks: Sequence[Block], weights: Floats, mean: Floats, variance: Floats) -> float:
    loss = ((weights - mean) ** 2 / variance).sum() / 2
    for features, columns, layout, culprits in blocks:
        loss -= np.log(layout.softmax(features @ weights[columns])[culprits]).sum()
    return float(loss)


def _tuned(prior: Prior, weights: Floats, determined: Floats) -> Floats:
    squares = np.bincount(prior.group, (weights - prior.mean) ** 2 / prior.variance)
    scale = (squares + VARIANCE_INERTIA) / (np.bincount(prior.group, determined) + VARIANCE_INERTIA)
    scale[FIXED] = 1
    return prior.variance * scale[prior.group]

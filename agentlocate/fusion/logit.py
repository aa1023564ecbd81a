"""A conditional logit: the softmax of a linear score over the steps of a trace, with a Gaussian prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    # Single precision is enough for the curvature, which takes most of the time.
    roughly = [block.features.astype(np.float32) for block in blocks]
    for round_ in range(MOST_ROUNDS):
        gradient, curvature = (prior.mean - weights) / variance, np.diag(1 / variance)
        for (features, columns, layout, culprits), rough in zip(blocks, roughly, strict=True):
            probabilities = layout.softmax(features @ weights[columns])
            gradient[columns] += features[culprits].sum(axis=0) - probabilities @ features
            curvature[np.ix_(columns, columns)] += _curvature(rough, probabilities, layout)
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


def _curvature(features: NDArray[np.float32], probabilities: Floats, layout: Layout) -> NDArray[np.float32]:
    """The covariance of the features within each trace, summed over the traces."""
    weights = probabilities.astype(np.float32)[:, None]
    centred = features - np.repeat(np.add.reduceat(features * weights, layout.starts), layout.sizes, axis=0)
    centred *= np.sqrt(weights)
    return np.asarray(centred.T @ centred)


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

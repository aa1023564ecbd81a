"""Sets of steps that hold the culprit with a chosen probability.

A step's score is the probability ranked ahead of it. A set takes every step whose score is within a limit,
which is a quantile of the culprits' scores on held-out cases. So sets grow where the pool is unsure.
"""

from math import ceil

import numpy as np

from agentlocate.errors import InputError
from agentlocate.fusion.layout import Floats, Layout


def ahead(probabilities: Floats, layout: Layout) -> Floats:
    """The probability ranked ahead of each step."""
    order = layout.order(probabilities)
    scores = np.empty(len(order))
    scores[order] = layout.before(probabilities[order])
    return scores


def labels_needed(coverage: float) -> int:
    """With fewer, only the whole trace has that coverage."""
    if not 0 < coverage < 1:
        raise InputError(f"The coverage must lie between 0 and 1, such as 0.9, but it is {coverage:g}.")
    return max(ceil(coverage / (1 - coverage) - 1e-9), 1)


def limit(scores: Floats, coverage: float) -> float | None:
    """The limit that held-out culprits' scores support; None if they are too few."""
    if len(scores) < labels_needed(coverage):
        return None
    rank = max(ceil((len(scores) + 1) * coverage - 1e-9), 1)
    return float(np.sort(scores)[rank - 1]) + 1e-9

"""Sets of steps that hold the culprit with a chosen probability.

A step's score is the probability ranked ahead of it, plus a little for each step ranked ahead. A set takes
every step whose score is within a limit, which is a quantile of the culprits' scores on held-out cases.
"""

from math import ceil

import numpy as np

from agentlocate.errors import InputError
from agentlocate.fusion.layout import Floats, Layout

# Without it, sets on long traces fill up with steps of almost no probability.
COST_OF_A_STEP = 0.01


def scores(probabilities: Floats, layout: Layout) -> Floats:
    """One a step; 0 for the top step, which is therefore in every set."""
    order = layout.order(probabilities)
    ahead = np.empty(len(order))
    ahead[order] = layout.before(probabilities[order] + COST_OF_A_STEP)
    return ahead


def labels_needed(coverage: float) -> int:
    """With fewer, only the whole trace has that coverage."""
    if not 0 < coverage < 1:
        raise InputError(f"The coverage must lie between 0 and 1, such as 0.9, but it is {coverage:g}.")
    return max(ceil(coverage / (1 - coverage) - 1e-9), 1)


def limit(culprits: Floats, coverage: float) -> float | None:
    """The limit that held-out culprits' scores support; None if they are too few."""
    if len(culprits) < labels_needed(coverage):
        return None
    rank = max(ceil((len(culprits) + 1) * coverage - 1e-9), 1)
    return float(np.sort(culprits)[rank - 1]) + 1e-9

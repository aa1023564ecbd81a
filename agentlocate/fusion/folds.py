"""Splits for cross-validation that keep each task on one side."""

import numpy as np

from agentlocate.fusion.layout import Bools, Ints


def split(tasks: Ints, folds: int = 5, seed: int = 0) -> list[Bools]:
    """The cases that each fold holds out. There are no more folds than tasks."""
    distinct, task = np.unique(tasks, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[task] % folds
    return [fold == index for index in range(min(folds, len(distinct)))]

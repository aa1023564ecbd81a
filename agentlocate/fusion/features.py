"""What the fitted models weigh: each feature's name, its prior, and how it is computed.

A calibration stores its weights by name, so it simply lacks the features that were added after it. A feature
whose values change needs a new name.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from agentlocate.fusion.judge_weights import JudgeWeights
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.logit import Prior
from agentlocate.fusion.shape import Shape
from agentlocate.fusion.votes import Votes


class Feature(NamedTuple):
    """One number for each step or, in the model of whole runs, for each case."""

    name: str
    prior: Prior
    values: Callable[[Votes], Floats | Bools]


def matrix(features: Sequence[Feature], votes: Votes, rows: Bools | slice = slice(None)) -> Floats:
    """One column a feature."""
    return np.array([feature.values(votes)[rows] for feature in features], dtype=float).T


def by_name(features: Iterable[Feature], names: Iterable[str]) -> list[Feature]:
    """Those that a stored fit has weights for, in its order."""
    known = {feature.name: feature for feature in features}
    try:
        return [known[name] for name in names]
    except KeyError as error:
        raise ValueError(f"it weighs an unknown feature, {error}") from None


def of_each_judge(
    judges: JudgeWeights, name: str, deviation: float, values: Callable[[Votes], Floats]
) -> list[Feature]:
    """`values` has a column for each judge. Twins share the variance that one judge would have."""

    def column(index: int, votes: Votes) -> Floats:
        return values(votes)[:, index]

    return [
        Feature(
            f"{name}: {member.judge}", Prior(0, deviation * member.share**0.5, name), partial(column, index)
        )
        for index, member in enumerate(judges.members)
    ]


NEARBY = Prior(0, 0.7, "nearby")
LENGTH = Prior(0, 0.3, "length")
HABIT_DEVIATION = 0.5

# Before any label, the result is the pooled blame, somewhat doubted.
POOLED_BLAME = [
    Feature("log blame", Prior(0.6, 0.3), lambda v: np.log(v.layout.with_doubt(0.9 * v.pooled))),
    Feature("support", Prior(0, 1.5), lambda v: v.support),
    # A cascade that stops early was sure, which may mean more or less.
    Feature("support when judges are skipped", Prior(0, 1.5), lambda v: v.support * v.skipped),
    Feature("blame 1 step earlier", NEARBY, lambda v: v.layout.shifted(v.pooled, 1)),
    Feature("blame 1 step later", NEARBY, lambda v: v.layout.shifted(v.pooled, -1)),
    Feature("blame 2 steps earlier", NEARBY, lambda v: v.layout.shifted(v.pooled, 2)),
    Feature("blame 2 steps later", NEARBY, lambda v: v.layout.shifted(v.pooled, -2)),
    Feature("blame on its agent", NEARBY, lambda v: v.table.by_agent(v.pooled)),
    Feature("blame on all earlier steps", NEARBY, lambda v: v.layout.before(v.pooled)),
]

POOLED_FAULTS = [
    Feature("log fault", Prior(0.2, 0.4), lambda v: v.log_fault),
    Feature("log no fault earlier", Prior(0.2, 0.4), lambda v: v.log_none_earlier),
    Feature("log first fault", Prior(0, 0.4), lambda v: np.log(v.first_fault + 0.02)),
    Feature("support in a failed run", Prior(0, 1), lambda v: v.support * v.failed.mean[v.layout.trace]),
    Feature("last turn of a failed run", NEARBY, lambda v: v.last_turn * v.failed.mean[v.layout.trace]),
    Feature("support in a long run", LENGTH, lambda v: 2 * v.support * v.log_turns[v.layout.trace]),
    Feature("log fault in a long run", LENGTH, lambda v: v.log_fault * v.log_turns[v.layout.trace]),
    Feature(
        "no fault earlier in a long run", LENGTH, lambda v: v.log_none_earlier * v.log_turns[v.layout.trace]
    ),
    Feature("unsure", NEARBY, lambda v: v.unsure.mean),
    Feature("fault 1 step earlier", NEARBY, lambda v: v.layout.shifted(v.faults.mean, 1)),
    Feature("fault 1 step later", NEARBY, lambda v: v.layout.shifted(v.faults.mean, -1)),
    Feature("faults on all later steps", NEARBY, lambda v: v.later_faults),
]


def vote_features(judges: JudgeWeights, *, faults: bool = True) -> list[Feature]:
    """What the judges say of a step and those around it. Without `faults`, only whom they blame."""
    features = POOLED_BLAME + of_each_judge(judges, "vote", 0.5, lambda v: v.roots)
    if faults:
        features += POOLED_FAULTS
        features += of_each_judge(judges, "new fault", 0.3, lambda v: v.new_faults)
    return features


def _shape(index: int, votes: Votes) -> Floats:
    return np.asarray(votes.table.shape[index])


SHAPE = [
    Feature(name, Prior(0, HABIT_DEVIATION, "shape"), partial(_shape, index))
    for index, name in enumerate(Shape._fields)
]


def habit_features(tags: Iterable[str]) -> list[Feature]:
    """A step's place and form, and whether it has each tag, such as "agent:planner" or "opens:sorry"."""

    def tagged(tag: str, votes: Votes) -> Bools:
        tags, wanted = votes.table.tags, votes.table.tag_ids.get(tag, -1)
        return np.asarray((tags[0] == wanted) | (tags[1] == wanted))

    return SHAPE + [Feature(tag, Prior(0, HABIT_DEVIATION, "tags"), partial(tagged, tag)) for tag in tags]

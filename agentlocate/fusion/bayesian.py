"""A posterior over the steps of a trace, from the judges' votes and the habits of its system.

    P(step s) ∝ exp(a · pool[s] + sum_j d[j] vote[j, s] + h[system] · shape[s])

`pool` describes the pooled blame on and around the step. d[j] is how far judge j's reliability departs from
the pool's, and h is where the system tends to fail. Both are shrunk to 0, as hard as the evidence suggests.
"""

from collections import Counter
from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from agentlocate.fusion.aggregator import Aggregator
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.logit import FIXED, Block, Prior, fit_logit
from agentlocate.fusion.panel import Panel
from agentlocate.fusion.shape import Shape
from agentlocate.fusion.systems import LEAST_TRACES, OTHER
from agentlocate.fusion.table import Table

NEAR, JUDGES, SHAPE, TAGS = range(FIXED + 1, FIXED + 5)
# These bound the size of the fit, which grows with their product cubed.
MOST_SYSTEMS = 20
MOST_TAGS = 30


class Belief(NamedTuple):
    """The prior of one weight."""

    mean: float
    deviation: float
    group: int


# In the order of `_vote_features`. Before any label, the result is the pooled blame, somewhat doubted.
POOL_BELIEFS = [Belief(0.6, 0.3, FIXED), *[Belief(0, 1.5, FIXED)] * 2, *[Belief(0, 0.7, NEAR)] * 6]
JUDGE_DEVIATION = 0.5
HABIT_DEVIATION = 0.5


class Weights(BaseModel, frozen=True, allow_inf_nan=False):
    """The posterior that applies to one system: votes first, then shape and tags."""

    tags: list[str] | None  # None: nothing is known of the system's habits
    mean: list[float]
    covariance: list[list[float]]


class Bayesian(Aggregator, frozen=True):
    """With `habits=False` it learns about the judges alone, and fits several times faster."""

    uses_labels: ClassVar[bool] = True
    method: Literal["bayesian"] = "bayesian"
    habits: bool = True
    panel: Panel = Panel()
    systems: dict[str, Weights] = Field(default_factory=dict)  # OTHER stands for all the rest

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.panel.seats and OTHER not in self.systems:
            raise ValueError("the judges have no weights")
        for tags, mean, covariance in ((w.tags, w.mean, w.covariance) for w in self.systems.values()):
            size = len(POOL_BELIEFS) + len(self.panel.seats)
            size += 0 if tags is None else len(Shape._fields) + len(tags)
            if {len(mean), len(covariance), *map(len, covariance)} != {size}:
                raise ValueError("the weights do not match the judges and features")
        return self

    def fit(self, table: Table) -> Self:
        panel = Panel.of(table, labelled=True)
        beliefs = POOL_BELIEFS + [Belief(0, JUDGE_DEVIATION * share**0.5, JUDGES) for share in panel.shares]
        shared = list(range(len(beliefs)))
        tags: dict[str, list[str] | None] = {OTHER: None}
        columns = {OTHER: shared}
        for system in _frequent_systems(table) if self.habits else []:
            tags[system] = known = _frequent_tags(table, table.systems == system)
            own = [Belief(0, HABIT_DEVIATION, SHAPE)] * len(Shape._fields)
            own += [Belief(0, HABIT_DEVIATION, TAGS)] * len(known)
            columns[system] = shared + list(range(len(beliefs), len(beliefs) + len(own)))
            beliefs += own
        blocks = [
            Block(_features(part, panel, tags[system]), np.array(columns[system]), part.layout, part.culprits)
            for system, _, part in _parts(table, list(tags))
        ]
        means, deviations, groups = map(np.array, zip(*beliefs, strict=True))
        mean, covariance = fit_logit(blocks, Prior(means.astype(float), deviations**2, groups))
        systems = {
            system: Weights.model_construct(
                tags=tags[system],
                mean=mean[own].round(6).tolist(),
                covariance=covariance[np.ix_(own, own)].round(4).tolist(),
            )
            for system, own in columns.items()
        }
        return self.model_copy(update={"panel": panel, "systems": systems})

    def predict(self, table: Table) -> Floats:
        scores = np.empty(len(table.blame))
        for system, rows, part in _parts(table, list(self.systems)):
            weights = self.systems[system]
            scores[rows] = _features(part, self.panel, weights.tags) @ np.array(weights.mean)
        return table.layout.softmax(scores)

    def spread(self, table: Table) -> Floats:
        """By the delta method: the log odds move with a step's features less those of its rivals."""
        spread = np.empty(len(table.blame))
        for system, rows, part in _parts(table, list(self.systems)):
            weights, layout = self.systems[system], part.layout
            features = _features(part, self.panel, weights.tags)
            probabilities = layout.softmax(features @ np.array(weights.mean))[:, None]
            expected = layout.sum(features * probabilities)[layout.trace]
            slope = (features - expected) / np.maximum(1 - probabilities, 1e-9)
            spread[rows] = np.sqrt(np.abs((slope @ np.array(weights.covariance) * slope).sum(axis=1)))
        return spread


def _parts(table: Table, systems: list[str]) -> Iterator[tuple[str, Bools, Table]]:
    """Each system that occurs, with its rows and its cases."""
    names = np.where(np.isin(table.systems, systems), table.systems, OTHER)
    for system in np.unique(names).tolist():
        cases = names == system
        yield system, cases[table.layout.trace], table.where(cases)


def _features(table: Table, panel: Panel, tags: list[str] | None) -> Floats:
    votes = _vote_features(table, panel)
    if tags is None:
        return votes
    ids = np.array([table.tag_ids.get(tag, -1) for tag in tags])
    return np.hstack([votes, table.shape, (table.tags[:, :1] == ids) | (table.tags[:, 1:] == ids)])


def _vote_features(table: Table, panel: Panel) -> Floats:
    layout = table.layout
    blame, weights, skipped = panel.votes(table)
    votes = np.sqrt(blame)
    pooled, support = (blame * weights).sum(axis=1), (votes * weights).sum(axis=1)
    return np.column_stack(
        [
            np.log(layout.with_doubt(0.9 * pooled)),
            support,
            support * skipped,  # a cascade that stops early was sure, which may mean more or less
            *[layout.shifted(pooled, by) for by in (1, -1, 2, -2)],  # near misses
            table.by_agent(pooled),  # the right agent at the wrong step
            layout.before(pooled),  # judges that blame too early or too late
            votes,
        ]
    )


def _frequent_systems(table: Table) -> list[str]:
    counts = Counter(system for system in table.systems.tolist() if system != OTHER)
    return [system for system, count in counts.most_common(MOST_SYSTEMS) if count >= LEAST_TRACES]


def _frequent_tags(table: Table, cases: Bools) -> list[str]:
    """Those that occur in the most tasks."""
    rows, names = cases[table.layout.trace], list(table.tag_ids)
    pairs = np.unique(table.tasks[table.layout.trace[rows], None] * len(names) + table.tags[rows])
    counts = np.bincount(pairs % len(names))
    frequent = np.flatnonzero(counts >= LEAST_TRACES).tolist()
    return [names[tag] for tag in sorted(frequent, key=lambda tag: (-counts[tag], names[tag]))[:MOST_TAGS]]

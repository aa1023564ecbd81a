"""A posterior over the steps of a trace, from the judges' votes and the habits of its system.

    P(step s) ∝ exp(a · pool[s] + sum_j d[j] · vote[j, s] + h[system] · shape[s])

`pool` describes the pooled blame and faults on and around the step. d[j] is how far judge j's reliability
departs from the pool's, and h is where the system tends to fail. Both are shrunk to 0, as hard as the
evidence suggests. A second fit leaves habits out, and answers where they would overrule judges who are sure.
"""

from collections import Counter
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from agentlocate.fusion.aggregator import Aggregator
from agentlocate.fusion.features import NEARBY, Feature, by_name, habit_features, matrix, vote_features
from agentlocate.fusion.judge_weights import JudgeWeights
from agentlocate.fusion.layout import Bools, Floats, Ints, Layout
from agentlocate.fusion.logit import Block, Posterior, Prior, Singles, fit_logit, fit_without_each
from agentlocate.fusion.systems import LEAST_TRACES, MOST_SYSTEMS, OTHER
from agentlocate.fusion.table import Table
from agentlocate.fusion.votes import Votes

MOST_TAGS = 30  # of each system
# Habits yield where the judges alone make a step at least this likely, and habits would halve that.
SURE = 0.5
UNUSED = Prior(0, 1e-4)


class Weights(BaseModel, frozen=True, allow_inf_nan=False):
    """The posterior that applies to one system: over the votes' features first, and then over its habits."""

    habits: list[str] = Field(default_factory=list)
    mean: list[float]
    covariance: list[list[float]]

    @classmethod
    def of(cls, posterior: Posterior, columns: Ints, habits: list[str]) -> "Weights":
        """Rounded, to keep the file small."""
        mean, covariance = posterior.mean[columns], posterior.covariance[np.ix_(columns, columns)]
        return cls.model_construct(
            habits=habits, mean=mean.round(6).tolist(), covariance=covariance.round(4).tolist()
        )

    @property
    def habit_features(self) -> list[Feature]:
        """Tags are the names with a colon."""
        return by_name(habit_features(name for name in self.habits if ":" in name), self.habits)

    def apply(self, features: Floats, layout: Layout, *, spread: bool) -> Floats:
        """A row of probabilities and, if asked for, a row of the spreads of their log odds."""
        probabilities = layout.softmax(features @ np.array(self.mean))
        if not spread:
            return probabilities[None]
        # By the delta method: the log odds move with a step's features less those of the other steps.
        expected = layout.sum(features * probabilities[:, None])[layout.trace]
        slope = (features - expected) / np.maximum(1 - probabilities, 1e-9)[:, None]
        variance = (slope @ np.array(self.covariance) * slope).sum(axis=1)
        return np.array([probabilities, np.sqrt(np.abs(variance))])


class Bayesian(Aggregator, frozen=True):
    """With `habits=False` it learns about the judges alone, and fits several times faster."""

    uses_labels: ClassVar[bool] = True
    method: Literal["bayesian"] = "bayesian"
    habits: bool = True
    habits_yield: bool = True
    judges: JudgeWeights = JudgeWeights()
    features: list[str] = Field(default_factory=list)  # of the votes
    systems: dict[str, Weights] = Field(default_factory=dict)  # OTHER has no habits, and stands for the rest

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if (self.judges.members or self.systems) and OTHER not in self.systems:
            raise ValueError("the judges have no weights")
        shared = by_name(vote_features(self.judges), self.features)
        for weights in self.systems.values():
            sizes = {len(weights.mean), len(weights.covariance), *map(len, weights.covariance)}
            if sizes != {len(shared) + len(weights.habit_features)}:
                raise ValueError("the weights do not match the judges and features")
        return self

    def fit(self, table: Table) -> Self:
        return self.fit_and_hold_out(table, [])[0]

    def fit_and_hold_out(self, table: Table, folds: list[Bools]) -> tuple[Self, Floats]:
        """The folds share the features and the prior variances of the whole fit, which makes them quick."""
        judges = JudgeWeights.of(table)
        votes = Votes(table, judges)
        shared = vote_features(judges, faults=bool(table.opinions.marks_faults.any()))
        names, said = [feature.name for feature in shared], matrix(shared, votes)
        priors = [feature.prior for feature in shared]
        everyone = np.ones(len(table), dtype=bool)
        plain = _SystemCases(OTHER, everyone, [], Block.of(said, table.layout, table.culprits))
        frequent = _frequent_systems(table) if self.habits else []
        # The blame around a step gives its place away, and with it the habits that this fit must be free of.
        free = [UNUSED if frequent and prior == NEARBY else prior for prior in priors]
        systems, held_out = _fit([plain], free, table.layout, folds)
        if frequent:
            parts = []
            for system in frequent:
                cases = table.systems == system
                habits, values = _habits(votes, cases)
                block = plain.block.where(cases)
                columns = np.append(block.columns, len(priors) + np.arange(len(habits)))
                block = block._replace(features=np.vstack([block.features, values]), columns=columns)
                parts.append(_SystemCases(system, cases, [habit.name for habit in habits], block))
                priors += [habit.prior for habit in habits]
            rest = ~np.isin(table.systems, frequent)
            parts.append(_SystemCases(OTHER, rest, [], plain.block.where(rest)))
            with_habits, habitual = _fit(parts, priors, table.layout, folds)
            systems = with_habits | systems
            held_out = np.where(self._yielding(held_out, habitual, table.layout), held_out, habitual)
        return self.model_copy(update={"judges": judges, "features": names, "systems": systems}), held_out

    def predict(self, table: Table) -> Floats:
        return np.asarray(self._apply(table, spread=False)[0])

    def predict_with_spread(self, table: Table) -> tuple[Floats, Floats]:
        probabilities, spread = self._apply(table, spread=True)
        return probabilities, spread

    def _apply(self, table: Table, *, spread: bool) -> Floats:
        """By each system's weights or, where habits yield, by those of the judges alone."""
        votes, layout = Votes(table, self.judges), table.layout
        said = matrix(by_name(vote_features(self.judges), self.features), votes)
        figures = self.systems[OTHER].apply(said, layout, spread=spread)
        for system in set(table.systems.tolist()) & self.systems.keys() - {OTHER}:
            weights, cases = self.systems[system], table.systems == system
            rows, part = cases[layout.trace], Layout(layout.sizes[cases])
            features = np.array([*said[rows].T, *(f.values(votes)[rows] for f in weights.habit_features)]).T
            alone, habitual = figures[:, rows], weights.apply(features, part, spread=spread)
            figures[:, rows] = np.where(self._yielding(alone[0], habitual[0], part), alone, habitual)
        return figures

    def _yielding(self, alone: Floats, habitual: Floats, layout: Layout) -> Bools:
        """For each step, whether habits yield in its trace. They may be those of a bug since fixed."""
        top = layout.best(alone)
        overruled = (alone[top] >= SURE) & (habitual[top] < alone[top] / 2)
        return np.asarray(overruled & self.habits_yield)[layout.trace]


class _SystemCases(NamedTuple):
    """The cases of one system, with their features."""

    system: str
    cases: Bools
    habits: list[str]
    block: Block


def _fit(
    parts: list[_SystemCases], priors: list[Prior], layout: Layout, folds: list[Bools]
) -> tuple[dict[str, Weights], Floats]:
    """Each system's weights, and each step's probability from a fit without its fold."""
    whole = fit_logit([part.block for part in parts], priors)
    scores = np.zeros(len(layout.trace))
    tests = [[part.block.where(test[part.cases]) for part in parts] for test in folds]
    for test, blocks, mean in zip(folds, tests, fit_without_each(tests, priors, whole), strict=True):
        for part, block in zip(parts, blocks, strict=True):
            scores[(part.cases & test)[layout.trace]] = mean[block.columns] @ block.features
    weights = {part.system: Weights.of(whole, part.block.columns, part.habits) for part in parts}
    return weights, layout.softmax(scores)


def _habits(votes: Votes, cases: Bools) -> tuple[list[Feature], Singles]:
    """The features that vary among the steps of these cases, and a row of values for each."""
    features = habit_features(_frequent_tags(votes.table, cases))
    values = matrix(features, votes, cases[votes.layout.trace]).T.astype(np.float32)
    varies = np.ptp(values, axis=1) > 0
    return [feature for feature, kept in zip(features, varies, strict=True) if kept], values[varies]


def _frequent_systems(table: Table) -> list[str]:
    counts = Counter(system for system in table.systems.tolist() if system != OTHER)
    return [system for system, count in counts.most_common(MOST_SYSTEMS) if count >= LEAST_TRACES]


def _frequent_tags(table: Table, cases: Bools) -> list[str]:
    """Those that occur in the most tasks."""
    rows, names = cases[table.layout.trace], list(table.tag_ids)
    pairs = np.unique(table.tasks[table.layout.trace[rows]] * len(names) + table.tags.compress(rows, axis=1))
    counts = np.bincount(pairs % len(names))
    frequent = np.flatnonzero(counts >= LEAST_TRACES).tolist()
    return [names[tag] for tag in sorted(frequent, key=lambda tag: (-counts[tag], names[tag]))[:MOST_TAGS]]

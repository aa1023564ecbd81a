"""Learns from labels whether a run has any fault, and whether each step is wrong.

Both are logistic regressions that start from the pool's mean opinion, and learn where each judge departs
from it for better or worse. Which fault is the decisive one is the aggregator's question.
"""

from collections.abc import Iterable
from functools import partial
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from agentlocate.fusion.features import Feature, by_name, matrix, of_each_judge
from agentlocate.fusion.judge_weights import JudgeWeights
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.logit import Prior, fit_logistic
from agentlocate.fusion.systems import LEAST_TRACES, MOST_SYSTEMS
from agentlocate.fusion.table import Detection, Table
from agentlocate.fusion.votes import Votes

SLIGHT = Prior(0, 0.7, "slight")


def _log_odds(share: Floats) -> Floats:
    return np.log((share + 0.05) / (1.05 - share))


def _run_log_odds(votes: Votes) -> Floats:
    return np.asarray(_log_odds(votes.no_fault.mean) * votes.opinions.rates_run.any(axis=1))


OF_A_RUN = [
    Feature("constant", Prior(0, 1), lambda v: np.ones(len(v.table))),
    Feature("log odds of no fault", Prior(1, 0.5), _run_log_odds),
    Feature("failed", SLIGHT, lambda v: v.failed.mean),
    Feature("surest fault", SLIGHT, lambda v: v.layout.max(v.faults.mean)),
    Feature("log faults", SLIGHT, lambda v: np.log1p(v.layout.sum(v.faults.mean))),
    Feature("top blame", SLIGHT, lambda v: v.layout.max(v.pooled)),
    Feature("all blame", SLIGHT, lambda v: v.layout.sum(v.pooled)),
    Feature("log turns", Prior(0, 0.5), lambda v: v.log_turns),
    Feature("log odds of the surest fault", Prior(0, 0.4), lambda v: _log_odds(v.layout.max(v.faults.mean))),
    Feature("log unsure steps", SLIGHT, lambda v: np.log1p(v.layout.sum(v.unsure.mean))),
    Feature("fault at the last turn", Prior(0, 1), lambda v: v.layout.max(v.faults.mean * v.last_turn)),
]

# Each system has a copy of these, as the same verdicts mean more in one system than in another.
OF_A_RUN_BY_SYSTEM = [
    Feature("constant", Prior(0, 0.5, "system"), lambda v: np.ones(len(v.table))),
    Feature("log odds of no fault", Prior(0, 0.3, "system's slopes"), _run_log_odds),
    Feature("failed", Prior(0, 0.3, "system's slopes"), lambda v: 2 * v.failed.mean - 1),
]

OF_A_STEP = [
    Feature("constant", Prior(0, 1), lambda v: np.ones(len(v.layout.trace))),
    Feature("log odds of a fault", Prior(1, 0.3), lambda v: _log_odds(v.faults.mean)),
    Feature("unsure", SLIGHT, lambda v: v.unsure.mean),
    Feature("blame", SLIGHT, lambda v: v.pooled),
    Feature("fault 1 step earlier", SLIGHT, lambda v: v.layout.shifted(v.faults.mean, 1)),
    Feature("fault 1 step later", SLIGHT, lambda v: v.layout.shifted(v.faults.mean, -1)),
    Feature("surest fault earlier", SLIGHT, lambda v: v.earlier_faults.mean),
    Feature("faults on all later steps", SLIGHT, lambda v: v.later_faults),
    Feature("failed", SLIGHT, lambda v: v.failed.mean[v.layout.trace]),
    Feature("last turn", SLIGHT, lambda v: v.last_turn),
]


class Detector(BaseModel, frozen=True, allow_inf_nan=False):
    """Weights by feature. A model that the labels could not teach has none, and leaves the consensus."""

    judges: JudgeWeights = JudgeWeights()
    systems: list[str] = Field(default_factory=list)
    of_runs: dict[str, float] = Field(default_factory=dict)
    of_steps: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        by_name(self._run_features(), self.of_runs)
        by_name(self._step_features(), self.of_steps)
        return self

    @classmethod
    def fit(cls, table: Table, systems: Iterable[str]) -> Self:
        """Every case must be labelled, as faulty or as clean."""
        # People often label only the runs that went wrong, which says nothing of how many do.
        runs = table.judged & ~table.known_failed
        both_kinds = min((runs & table.clean).sum(), (runs & table.faulty).sum()) >= LEAST_TRACES
        marked = table.lists_faults & table.opinions.marks_faults.any(axis=1) & (table.faulty | both_kinds)
        if not (both_kinds or marked.sum() >= LEAST_TRACES):
            return cls()
        blank = cls(judges=JudgeWeights.of(table), systems=list(systems)[:MOST_SYSTEMS])
        votes, learned = Votes(table, blank.judges), {}
        if both_kinds:
            learned["of_runs"] = _fit(blank._run_features(), votes, runs, table.clean)
        if marked.sum() >= LEAST_TRACES:
            steps = table.checked & marked[table.layout.trace]
            learned["of_steps"] = _fit(blank._step_features(), votes, steps, table.wrong)
        return blank.model_copy(update=learned)

    def predict(self, table: Table, fitted: Bools) -> Detection:
        """The learned probabilities for the `fitted` cases, and those of the consensus for the rest."""
        no_fault, faults = table.detection
        if not (self.of_runs or self.of_steps):
            return table.detection
        votes = Votes(table, self.judges)
        if self.of_runs:
            learned = _predict(self._run_features(), votes, self.of_runs)
            no_fault = np.where(fitted & table.judged & ~table.known_failed, learned, no_fault)
        if self.of_steps:
            learned = _predict(self._step_features(), votes, self.of_steps)
            if not self.of_runs:  # it has seen faulty runs only
                learned *= 1 - no_fault[table.layout.trace]
            faults = np.where(
                fitted[table.layout.trace] & table.by_an_agent & ~np.isnan(faults), learned, faults
            )
        return Detection(no_fault, faults)

    def _run_features(self) -> list[Feature]:
        by_system = OF_A_RUN_BY_SYSTEM + of_each_judge(
            self.judges, "trust", 0.3, lambda v: v.no_fault.departures
        )
        return [
            *OF_A_RUN,
            *of_each_judge(self.judges, "no fault", 0.5, lambda v: v.no_fault.departures),
            *of_each_judge(self.judges, "failed", 0.3, lambda v: v.failed.departures),
            *(_only_in(system, feature) for system in self.systems for feature in by_system),
        ]

    def _step_features(self) -> list[Feature]:
        return [
            *OF_A_STEP,
            *of_each_judge(self.judges, "fault", 0.4, lambda v: v.faults.departures),
            *(
                Feature(f"in {name}", Prior(0, 0.5, "system"), partial(_steps_of, name))
                for name in self.systems
            ),
        ]


def _only_in(system: str, feature: Feature) -> Feature:
    def values(votes: Votes) -> Floats:
        return np.where(votes.table.systems == system, feature.values(votes), 0.0)

    return Feature(f"{feature.name}, in {system}", feature.prior, values)


def _steps_of(system: str, votes: Votes) -> Bools:
    return np.asarray(votes.table.systems == system)[votes.layout.trace]


def _fit(features: list[Feature], votes: Votes, rows: Bools, hits: Bools) -> dict[str, float]:
    weights = fit_logistic(matrix(features, votes, rows), hits[rows], [feature.prior for feature in features])
    return dict(zip((feature.name for feature in features), weights.round(6).tolist(), strict=True))


def _predict(features: list[Feature], votes: Votes, weights: dict[str, float]) -> Floats:
    scores = matrix(by_name(features, weights), votes) @ np.array([*weights.values()])
    return np.asarray(1 / (1 + np.exp(-scores.clip(-30, 30))))

"""Marks predictions against the labels, case by case."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from agentlocate.fusion.layout import Bools, Floats, Ints
from agentlocate.fusion.table import Detection, Table
from agentlocate.model import Trace
from agentlocate.model.attribution import no_fault_leads

NOBODY = -1


class Outcomes(NamedTuple):
    """One column a case, and one row for each repeat of the cross-validation."""

    answered: Floats
    step: Floats  # 1 where the top step is the labelled one
    agent: Floats  # 1 where the top agent is the labelled one
    joint: Floats  # 1 where the top step and its agent both are
    rank: Floats  # of the labelled step, from 1
    distance: Floats  # between the top step and the labelled one
    log_loss: Floats
    brier: Floats
    stated: Floats
    blamed: Floats  # a step of the top agent, or NOBODY
    set_size: Floats  # 0 without a set
    set_covers: Floats
    range_size: Floats
    range_covers: Floats
    # The fields above mean nothing for a run labelled as having no fault. These two do.
    first_error: Floats  # 1 where the most probable answer, a step or "no fault", is the labelled one
    steps_right: Floats  # how many are rightly called wrong or not; NaN if the answers do not say

    @classmethod
    def stack(cls, repeats: Sequence[Self]) -> Self:
        """Several repeats as one."""
        return cls(*map(np.vstack, zip(*repeats, strict=True)))

    def where(self, keep: Bools) -> Self:
        """Some of the cases."""
        return type(self)(*(values[:, keep] for values in self))


class Marker:
    """Holds the labels of a table, every case of which must be faulty or clean."""

    def __init__(self, table: Table) -> None:
        self.table = table
        traces = [case.trace for case in table.cases]
        self.agents = [
            _labelled_agent(t, step) for t, step in zip(traces, table.labels.tolist(), strict=True)
        ]
        # Labels are typed by people, so letter case does not count.
        self.by_culprit: Bools = np.array(
            [
                step.agent.casefold() == agent.casefold()
                for trace, agent in zip(traces, self.agents, strict=True)
                for step in trace.steps
            ]
        )

    def mark(
        self,
        probabilities: Floats,
        answered: Bools,
        in_set: Bools | None = None,
        found: Detection | None = None,
    ) -> Outcomes:
        """An unanswered case is wrong in every way, and its log loss is that of a guess."""
        table, layout = self.table, self.table.layout
        probabilities = np.where(answered[layout.trace], probabilities, layout.uniform)
        order = layout.order(probabilities)
        top, agent = order[layout.starts], table.top_agent(probabilities)
        right, truth = answered & (top == table.culprits), probabilities[table.culprits]
        members = answered[layout.trace] & (False if in_set is None else in_set)
        first = -layout.max(np.where(members, -layout.step, -np.inf))
        last = layout.max(np.where(members, layout.step, -np.inf))
        no_fault, faults = found or (np.zeros(len(table)), np.full(len(order), np.nan))
        says_fine = no_fault_leads(no_fault, probabilities[top])
        outcomes = Outcomes(
            answered=answered.astype(float),
            step=right,
            agent=(answered & self.by_culprit[agent]).astype(float),
            joint=right & self.by_culprit[top],
            rank=np.where(answered, _places(order)[table.culprits] - layout.starts + 1, np.inf),
            distance=np.where(answered, np.abs(top - table.culprits), np.inf),
            log_loss=-np.log(truth),
            brier=layout.sum(probabilities**2) - 2 * truth + 1,
            stated=probabilities[top] * answered,
            blamed=np.where(answered, agent - layout.starts, NOBODY),
            set_size=layout.sum(members),
            set_covers=members[table.culprits].astype(float),
            range_size=np.maximum(last - first + 1, 0),
            range_covers=((first <= table.labels) & (table.labels <= last)).astype(float),
            first_error=np.where(says_fine, table.clean, right & table.faulty),
            steps_right=self._steps_right(faults, answered),
        )
        return Outcomes(*(values[None].astype(float) for values in outcomes))

    def _steps_right(self, faults: Floats, answered: Bools) -> Floats:
        """An answer that lists no faults calls no step wrong. NaN for a system in which none lists any."""
        table, layout = self.table, self.table.layout
        stated = np.nan_to_num(faults)
        spoke = answered[layout.trace] | ~np.isnan(faults)
        right = layout.sum(((stated > 0.5) == table.wrong) & table.checked & spoke)
        return np.where(np.isin(table.systems, table.systems[layout.max(stated) > 0]), right, np.nan)


def _labelled_agent(trace: Trace, step: int) -> str:
    return (trace.label and trace.label.agent) or trace.steps[step].agent


def _places(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places

"""Cases as arrays: computed once, then cut by case and by judge at little cost."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agentlocate.errors import InputError
from agentlocate.fusion.consensus import consensus, pooled_faults, pooled_no_fault
from agentlocate.fusion.layout import Bools, Floats, Ints, Layout
from agentlocate.fusion.opinions import JudgeId, Opinions, judges_of
from agentlocate.fusion.shape import shapes, tags
from agentlocate.fusion.systems import system_names
from agentlocate.fusion.tasks import task_numbers
from agentlocate.model import Case, Label, Trace

NO_LABEL = -1


class Detection(NamedTuple):
    """Whether anything is wrong. NaN where nothing speaks to it."""

    no_fault: Floats  # a case
    faults: Floats  # a step: that it is wrong, decisive or not


@dataclass(frozen=True)
class Table:
    """What aggregators fit on and predict for."""

    cases: Sequence[Case]
    judges: Sequence[JudgeId]
    layout: Layout
    opinions: Opinions
    # One entry a case.
    labels: Ints  # the step to blame, or NO_LABEL
    clean: Bools  # labelled as having no fault
    lists_faults: Bools  # its label names every wrong step
    targeted: Bools  # labelled for being hard: good to learn from, unfair to measure on
    known_failed: Bools
    tasks: Ints  # equal for cases that must not straddle a split
    systems: NDArray[np.str_]
    # One entry a step.
    wrong: Bools  # by its label
    by_an_agent: Bools  # as opposed to a tool, the user or the system
    speakers: Ints  # the first step of the same agent in its trace
    # One column a step, since fits read a whole row at a time.
    shape: Floats  # a row for each feature
    tags: Ints  # the ids of the agents, and those of the opening words
    tag_ids: dict[str, int]
    whole: "tuple[Table, Bools] | None" = None  # what it was cut from, so that the cuts share one consensus

    @classmethod
    def of(cls, cases: Iterable[Case], system: str | None = None) -> Self:
        """The table of at least one case. Systems are told apart unless `system` names them all."""
        cases = list(cases)
        traces = [case.trace for case in cases]
        labels = [trace.label or Label(step=None) for trace in traces]
        judges = judges_of(cases)
        layout = Layout(np.array([len(trace.steps) for trace in traces]))
        ids: dict[str, int] = {}
        tagged = [[ids.setdefault(tag, len(ids)) for tag in tags(step)] for t in traces for step in t.steps]
        return cls(
            cases=cases,
            judges=judges,
            layout=layout,
            opinions=Opinions.of(cases, judges, layout),
            labels=np.array([NO_LABEL if label.step is None else label.step for label in labels]),
            clean=np.array([label.clean for label in labels]),
            lists_faults=np.array([label.faults is not None for label in labels]),
            targeted=np.array([label.sample == "targeted" for label in labels]),
            known_failed=np.array([trace.outcome == "failed" for trace in traces]),
            tasks=np.array(task_numbers(traces) if len(traces) > 1 else [0]),
            systems=np.array([system] * len(cases) if system else system_names(traces)),
            wrong=np.array([wrong for trace in traces for wrong in _wrong_steps(trace)]),
            by_an_agent=np.array([step.kind == "agent" for trace in traces for step in trace.steps]),
            shape=np.concatenate([np.array(shapes(trace), dtype=float) for trace in traces]).T.copy(),
            tags=np.array(tagged).T.copy(),
            speakers=np.array([first for trace in traces for first in _speakers(trace)]),
            tag_ids=ids,
        )

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def blame(self) -> Floats:
        """By step and judge."""
        return self.opinions.blame

    @property
    def answered(self) -> Bools:
        """By case and judge."""
        return self.opinions.answered

    @cached_property
    def faulty(self) -> Bools:
        """The cases whose label names a step."""
        return np.asarray(self.labels != NO_LABEL)

    @cached_property
    def culprits(self) -> Ints:
        """The labelled row of each case. It means nothing for those that are not `faulty`."""
        return self.layout.starts + np.maximum(self.labels, 0)

    @cached_property
    def measurable(self) -> Bools:
        """The cases on which step accuracy and coverage are honest."""
        return self.faulty & ~self.targeted

    @cached_property
    def checked(self) -> Bools:
        """The steps that a label calls right or wrong. One that lists faults is silent on others' steps."""
        return self.lists_faults[self.layout.trace] & (self.by_an_agent | self.wrong)

    @cached_property
    def judged(self) -> Bools:
        """The cases on which some judge answered."""
        return np.asarray(self.answered.any(axis=1))

    @cached_property
    def blamed(self) -> Bools:
        """The cases on which some judge named a step."""
        return self.layout.sum(self.blame.sum(axis=1)) > 0

    @cached_property
    def consensus(self) -> Floats:
        """Each step's probability without a calibration."""
        if self.whole:
            table, keep = self.whole
            return table.consensus[keep[table.layout.trace]]
        return np.array([probability for case in self.cases for probability in consensus(case)])

    @cached_property
    def detection(self) -> Detection:
        """Without a calibration."""
        if self.whole:
            table, keep = self.whole
            return Detection(table.detection.no_fault[keep], table.detection.faults[keep[table.layout.trace]])
        faults = [pooled_faults(case) or [nan] * len(case.trace.steps) for case in self.cases]
        return Detection(np.array([*map(pooled_no_fault, self.cases)], dtype=float), np.concatenate(faults))

    def where(self, keep: Bools) -> Self:
        """Some of the cases."""
        if keep.all():
            return self
        rows = keep[self.layout.trace]
        return replace(
            self,
            cases=[self.cases[index] for index in np.flatnonzero(keep).tolist()],
            layout=Layout(self.layout.sizes[keep]),
            opinions=self.opinions.cut(
                lambda values: values[keep], lambda values: values.compress(rows, axis=0)
            ),
            labels=self.labels[keep],
            clean=self.clean[keep],
            lists_faults=self.lists_faults[keep],
            targeted=self.targeted[keep],
            known_failed=self.known_failed[keep],
            tasks=self.tasks[keep],
            systems=self.systems[keep],
            wrong=self.wrong[rows],
            by_an_agent=self.by_an_agent[rows],
            shape=self.shape.compress(rows, axis=1),
            tags=self.tags.compress(rows, axis=1),
            speakers=self.speakers[rows],
            whole=(self, keep),
        )

    def with_judges(self, names: Collection[str]) -> Self:
        """The same cases before a smaller pool."""
        keep = np.array([judge.name in names for judge in self.judges], dtype=bool)
        return replace(
            self,
            cases=[Case(trace, [v for v in verdicts if v.judge in names]) for trace, verdicts in self.cases],
            judges=[judge for judge in self.judges if judge.name in names],
            opinions=Opinions._make(values[:, keep] for values in self.opinions),
            whole=None,
        )

    def escalating(self, names: Collection[str], asked: Bools) -> Self:
        """The same cases before a cascade, whose second stage is `names` and sees only the `asked` cases."""
        later = np.array([judge.name in names for judge in self.judges], dtype=bool)
        heard = asked[:, None] | ~later
        rows = heard[self.layout.trace]
        return replace(
            self,
            cases=[
                case if all_heard else Case(case.trace, [v for v in case.verdicts if v.judge not in names])
                for case, all_heard in zip(self.cases, asked.tolist(), strict=True)
            ],
            judges=[j.model_copy(update={"stage": 1}) if j.name in names else j for j in self.judges],
            opinions=self.opinions.cut(lambda values: values * heard, lambda values: values * rows),
            whole=None,
        )

    def top_agent(self, probabilities: Floats) -> Ints:
        """A row of each trace's most probable agent. Of equals, it is the one with the most probable step."""
        return self.layout.best(self.by_agent(probabilities).round(12) + 1e-9 * probabilities)

    def by_agent(self, values: Floats) -> Floats:
        """For each step, the total over its agent's steps in that trace."""
        first = self.layout.starts[self.layout.trace] + self.speakers
        return np.asarray(np.bincount(first, values)[first], dtype=float)


def _wrong_steps(trace: Trace) -> list[bool]:
    label, count = trace.label, len(trace.steps)
    wrong = {step for step in (label.step, *(label.faults or ())) if step is not None} if label else set()
    if max(wrong, default=0) >= count:
        raise InputError(
            f"{trace.id}: the label names step {max(wrong)}, but the steps run from 0 to {count - 1}. "
            "Correct the label; steps count from 0."
        )
    return [step in wrong for step in range(count)]


def _speakers(trace: Trace) -> list[int]:
    first: dict[str, int] = {}
    return [first.setdefault(step.agent, index) for index, step in enumerate(trace.steps)]

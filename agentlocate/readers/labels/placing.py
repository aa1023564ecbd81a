"""Finds the run and the step of each label. A label goes to one trace at most, and is never guessed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from agentlocate.errors import InputError
from agentlocate.model import Label, Trace
from agentlocate.readers.labels.alignment import Pairs, align
from agentlocate.readers.labels.anchor import AGENT, INPUT, Anchor
from agentlocate.readers.labels.row import LabelRow


class Placed(NamedTuple):
    """A row on its run. `label` counts steps as the trace does now."""

    row: LabelRow
    trace: Trace
    label: Label


class Placement(NamedTuple):
    """What became of each row."""

    placed: dict[int, Placed]  # by the trace's index
    absent: list[LabelRow]  # their runs are not among the traces
    problems: list[InputError]  # one for each row whose run or step is in doubt
    doubtful: dict[int, LabelRow]  # those whose run was found, but not their step

    def row_of(self, index: int) -> LabelRow | None:
        """The row that a new label for this trace replaces."""
        return self.doubtful.get(index) or (self.placed[index].row if index in self.placed else None)


class _Fit(NamedTuple):
    """A trace that may be a row's run."""

    position: int
    pairs: Pairs | None = None  # None if the steps are numbered as they were


def place(rows: Iterable[LabelRow], traces: Sequence[Trace]) -> Placement:
    """Rows come oldest first. Where a trace has a replay's label and another, the other one counts."""
    rows, finder = list(rows), _Finder(traces)
    placement = Placement({}, [], [], {})
    for origin in "replay", None:
        found = _assign([row for row in reversed(rows) if row.label.origin == origin], finder, placement)
        for row, (index, pairs) in sorted(found.items(), key=lambda item: item[1].position):
            trace = traces[index]
            try:
                placement.placed[index] = Placed(row, trace, _label_on(trace, row, pairs))
                placement.doubtful.pop(index, None)
            except InputError as error:
                placement.problems.append(InputError(f"{row.where}: {error}"))
                placement.doubtful[index] = row
                placement.placed.pop(index, None)
    absent = set(placement.absent)
    return placement._replace(absent=[row for row in rows if row in absent])


def _assign(rows: list[LabelRow], finder: "_Finder", placement: Placement) -> dict[LabelRow, _Fit]:
    """Surer ties are made first. A row is done with at the first way in which it fits any trace."""
    found: dict[LabelRow, _Fit] = {}
    taken: dict[int, LabelRow] = {}
    for find in finder.unchanged, finder.renamed, finder.reread, finder.reread_and_renamed:
        fits = {row: find(row) for row in rows}
        rows = [row for row in rows if not fits[row]]
        # The runs that claim each trace. Identical runs count once: a label on one is true of the others.
        claims = defaultdict(set)
        for row, options in fits.items():
            for fit in options if row.anchor else ():
                claims[fit.position].add(row.anchor and row.anchor.digest)
        for row, options in fits.items():
            if not options:
                continue
            free = [fit for fit in options if fit.position not in taken]
            if len({finder.anchor(fit.position).digest for fit in options if len(options) > 1}) > 1 or (
                free and len(claims[free[0].position]) > 1
            ):
                cause = f'several runs are too alike to tell which one "{row.trace}" was'
                placement.problems.append(InputError(f"{row.where}: {cause}. Label it again."))
            elif free:
                found[row], taken[free[0].position] = free[0], row
            elif row.anchor and taken[options[0].position].anchor:
                placement.absent.append(row)
            else:
                rival = taken[options[0].position]
                cause = f'"{row.trace}" has another label at {rival.where}'
                placement.problems.append(InputError(f"{row.where}: {cause}. Remove one of the two."))
    placement.absent.extend(rows)
    return found


class _Finder:
    """The traces that fit a row, in four ways. Traces are hashed only as far as the rows need it."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces = traces
        self.anchor = cache(lambda index: Anchor.of(traces[index]))
        self._by_id = _index((trace.id, index) for index, trace in enumerate(traces))
        self._by_digest = cache(lambda: _index((trace.digest, index) for index, trace in enumerate(traces)))
        self._by_hash = cache(
            lambda: _index(
                (part, index)
                for index in range(len(traces))
                for part in {mark.text for mark in self.anchor(index).marks} | self.anchor(index).sources
            )
        )

    def unchanged(self, row: LabelRow) -> list[_Fit]:
        named = self._by_id.get(row.trace, [])
        return [_Fit(i) for i in named if not row.anchor or row.anchor.digest == self._traces[i].digest]

    def renamed(self, row: LabelRow) -> list[_Fit]:
        twins = self._by_digest().get(row.anchor.digest, []) if row.anchor else []
        # Of identical runs, one that passed is the least likely to be the one that was labelled.
        twins = sorted(twins, key=lambda index: self._traces[index].outcome == "succeeded")
        return [_Fit(fit.position) for fit in self._aligned(row, twins)]

    def reread(self, row: LabelRow) -> list[_Fit]:
        return self._aligned(row, self._by_id.get(row.trace, []))

    def reread_and_renamed(self, row: LabelRow) -> list[_Fit]:
        if not (row.anchor and row.anchor.marks):
            return []
        # Under another id, the run has some of its span ids, or else all that was said in it.
        holders, marks = self._by_hash(), row.anchor.marks
        by_source = [holders[mark.source] for mark in marks if mark.source in holders]
        by_text = [holders.get(mark.text, []) for mark in marks if mark.role in (AGENT, INPUT)]
        return self._aligned(row, min(by_source or by_text, key=len, default=[]))

    def _aligned(self, row: LabelRow, indexes: list[int]) -> list[_Fit]:
        fits = []
        for index in indexes:
            same_id = self._traces[index].id == row.trace
            if row.anchor and (pairs := align(row.anchor, self.anchor(index), same_id=same_id)):
                fits.append(_Fit(index, pairs))
        return fits


def _index(entries: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    index = defaultdict(list)
    for key, position in entries:
        index[key].append(position)
    return index


def _label_on(trace: Trace, row: LabelRow, pairs: Pairs | None) -> Label:
    label = row.label
    changes: dict[str, object] = {}
    if label.faults:
        changes["faults"] = tuple(_step_on(trace, step, pairs) for step in label.faults)
    # A span id may consist of digits alone.
    digits = label.step is not None and label.step >= len(trace.steps) and str(label.step)
    if row.source or (digits and any(step.source == digits for step in trace.steps)):
        changes["step"] = _step_named(trace, row.source or str(digits), label.agent)
    elif label.step is not None:
        changes["step"] = step = _step_on(trace, label.step, pairs)
        if pairs and label.agent:
            changes["agent"] = trace.steps[step].agent
    return label.model_copy(update=changes)


def _step_on(trace: Trace, step: int, pairs: Pairs | None) -> int:
    if pairs is None and step >= len(trace.steps):
        raise InputError(f"{trace.id} has steps 0 to {len(trace.steps) - 1}, and no {step}.")
    if pairs is not None and step not in pairs:
        raise InputError(
            f"{trace.id} is read differently than when it was labelled, and what was step {step} "
            "is gone or cannot be told from its repeats. Label it again."
        )
    return step if pairs is None else pairs[step]


def _step_named(trace: Trace, source: str, agent: str | None) -> int:
    """One span may hold a call and its result. The label's agent, or else the one that acted, decides."""
    named = [number for number, step in enumerate(trace.steps) if step.source == source]
    if not named:
        raise InputError(f'{trace.id} has no step with the source "{source}". Give the number of the step.')
    own = [number for number in named if agent and trace.steps[number].agent.casefold() == agent.casefold()]
    acted = [number for number in own or named if trace.steps[number].kind == "agent"]
    if len(steps := acted or own or named) > 1:
        numbers = ", ".join(map(str, steps))
        raise InputError(f'steps {numbers} of {trace.id} all have the source "{source}". Give the number.')
    return steps[0]

"""Gives traces their labels: from a file or a mapping, else from the store, else their own."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Protocol

from pydantic import ValidationError

from agentlocate.errors import InputError, describe
from agentlocate.model import Label, Trace
from agentlocate.readers.ids import meant_by
from agentlocate.readers.labels.counting import ENOUGH, check_counting
from agentlocate.readers.labels.files import parse_label, read_labels
from agentlocate.readers.labels.placing import Placement, place
from agentlocate.readers.labels.row import LabelRow
from agentlocate.wording import counted

logger = logging.getLogger("agentlocate")

# A labels file, or for each trace id a label, the number or source id of a step, or None for no single step.
Labels = str | PathLike[str] | Mapping[str, Label | int | str | None]

_NAMED = 10
_BY_POSITION = re.compile(r"[#~]\d+$")


class LabelStore(Protocol):
    """What is needed of the store, which lies in a layer above."""

    def labels(self) -> list[LabelRow]: ...

    def place_labels(self, traces: Sequence[Trace]) -> Placement: ...


class _Loaded(dict[str, Label]):
    """Keeps the rows, so that `with_labels` can follow their anchors rather than the ids."""

    rows: dict[str, LabelRow]


def load_labels(path: str | PathLike[str], traces: Iterable[Trace] | None = None) -> dict[str, Label]:
    """The label of each trace id: as the file has them or, given the traces, as they are read now."""
    if traces is not None:
        traces = list(traces)
        placed = _checked(place_given(path, traces), None, traces).placed
        return {trace.id: label for _, trace, label in placed.values()}
    rows: dict[str, LabelRow] = {}
    for row in read_labels(path):
        if row.source:
            raise InputError(f"{row.where}: names its step by a source id. Call load_labels(path, traces).")
        key, uses = row.trace, 1
        while key in rows:  # as `load_traces` names runs that share an id
            uses += 1
            key = f"{row.trace}~{uses}"
        rows[key] = row
    loaded = _Loaded({key: row.label for key, row in rows.items()})
    loaded.rows = rows
    return loaded


def with_labels(
    traces: Iterable[Trace],
    labels: Labels | None = None,
    *,
    store: LabelStore | None = None,
    on_error: Callable[[InputError], object] | None = None,
) -> list[Trace]:
    """Copies of the traces, each with the label that counts. A replay's label never overrides another.

    A label that fits no step of its run raises InputError, or goes to `on_error` and leaves the run
    unlabelled. Labels whose runs are not among the traces are named in a warning.
    """
    traces = list(traces)
    given = place_given(labels, traces, store) if labels is not None else None
    stored = store.place_labels(traces) if store else None
    overriding = list(filter(None, (stored, given)))
    overridden = {
        index for each in overriding for index, placed in each.placed.items() if not placed.label.origin
    }
    own = {index: trace for index, trace in enumerate(traces) if trace.label and index not in overridden}
    chosen = _own_labels(own, on_error)
    for placement in overriding:
        for index, row in _checked(placement, on_error, traces).doubtful.items():
            if not row.label.origin:
                chosen.pop(index, None)
        for index, (_, _, label) in placement.placed.items():
            before = chosen.get(index)
            if label.origin and before and not before.origin:
                continue
            # How a run came to be labelled stays true, whoever corrects the step.
            before = before or traces[index].label
            sample = before.sample if before and before.origin == label.origin else None
            chosen[index] = label.model_copy(update={"sample": label.sample or sample})
    # Picking hard traces first biases nothing once every failed run has its label. A replay's choice may.
    if all(index in chosen or trace.outcome == "succeeded" for index, trace in enumerate(traces)):
        for index, label in chosen.items():
            if label.sample == "targeted" and not label.origin:
                chosen[index] = label.model_copy(update={"sample": None})
    return [trace.model_copy(update={"label": chosen.get(index)}) for index, trace in enumerate(traces)]


def place_given(labels: Labels, traces: Sequence[Trace], store: LabelStore | None = None) -> Placement:
    """Place the labels of a file or a mapping, unless they count steps from 1."""
    rows = _rows_of(labels) if isinstance(labels, Mapping) else read_labels(labels)
    if any(row.exported and not row.anchor for row in rows):
        rows = _anchored(rows, store.labels() if store else [])
    typed = {row for row in rows if not (row.exported or row.anchor)}
    meant = meant_by({row.trace for row in rows}, {trace.id for trace in traces}) if typed else {}
    rows = [
        replace(row, trace=meant[row.trace]) if row in typed and row.trace in meant else row for row in rows
    ]
    check_counting(rows, traces)
    return place(rows, traces)


def _anchored(rows: list[LabelRow], stored: list[LabelRow]) -> list[LabelRow]:
    """0.1.0 exported ids alone, which may name other runs by now. The store that it came from knows."""
    originals = defaultdict(list)
    for row in stored:
        # The time at which a label was given tells it from others. Without one, its id must do.
        originals[row.label.at or row.trace, row.label.step, row.label.by].append(row)
    anchored = []
    for row in rows:
        same = originals[row.label.at or row.trace, row.label.step, row.label.by]
        known = row.exported and not row.anchor and len(same) == 1
        anchored.append(replace(row, anchor=same[0].anchor) if known else row)
    if loose := [
        row for row in anchored if row.exported and not row.anchor and _BY_POSITION.search(row.trace)
    ]:
        logger.warning(
            '%s: %s without an anchor will go by position, such as "%s". If runs were added or moved since, '
            "they land on other runs: export again from the store that they came from.",
            loose[0].file,
            counted(len(loose), "exported label"),
            loose[0].trace,
        )
    return anchored


def corrected(old: Label, new: Label, trace: Trace) -> Label:
    """`old` with the fields that `new` states. Its agent and faults are kept true to a step that moved."""
    stated = {name: getattr(new, name) for name in new.model_fields_set}
    if new.step != old.step:
        # Whoever edits the step in an export rarely edits these two as well.
        if old.agent and stated.get("agent", old.agent) == old.agent:
            stated["agent"] = None if new.step is None else trace.steps[new.step].agent
        if new.step is not None and old.faults is not None and stated.get("faults", old.faults) == old.faults:
            stated["faults"] = tuple(sorted({*old.faults, new.step}))
    return old.model_copy(update=stated)


def why_absent(row: LabelRow, ids: Container[str]) -> str:
    """The row's trace, and what the user may not know of why it was not found among these ids."""
    if row.trace not in ids:
        return f'"{row.trace}"'
    reread = "" if row.anchor and row.anchor.marks else ", or it is read differently: see CHANGELOG.md"
    return f'"{row.trace}" (another run has that id now{reread})'


def _rows_of(labels: Mapping[str, Label | int | str | None]) -> list[LabelRow]:
    loaded = labels.rows if isinstance(labels, _Loaded) else {}
    rows = []
    for trace, value in labels.items():
        try:
            label, source = (value, None) if isinstance(value, Label) else parse_label({"step": value})
        except ValidationError as error:
            raise InputError(f'labels: "{trace}": {describe(error)}.') from error
        row = loaded.get(trace) or LabelRow(str(trace), label, "labels")
        rows.append(replace(row, label=label, source=source))
    return rows


def _own_labels(
    traces: Mapping[int, Trace], on_error: Callable[[InputError], object] | None
) -> dict[int, Label]:
    """The labels that came inside their traces, less those that name no step."""
    rows = {index: LabelRow(t.id, t.label, f"the label in {t.id}") for index, t in traces.items() if t.label}
    check_counting(list(rows.values()), list(traces.values()), least=ENOUGH)
    labels = {}
    for index, row in rows.items():
        steps = len(traces[index].steps)
        if (last := max((row.label.step or 0, *(row.label.faults or ())))) < steps:
            labels[index] = row.label
        else:
            cause = f"its label names step {last}, but its steps are 0 to {steps - 1}"
            _report(InputError(f"{row.trace}: {cause}."), on_error)
    return labels


def _checked(
    placement: Placement, on_error: Callable[[InputError], object] | None, traces: Sequence[Trace]
) -> Placement:
    for problem in placement.problems:
        _report(problem, on_error)
    if absent := placement.absent:
        ids = {trace.id for trace in traces}
        # Those whose id is in the input come first, as the user most likely expects them to be used.
        first = sorted(absent, key=lambda row: row.trace not in ids)[:_NAMED]
        names = ", ".join(why_absent(row, ids) for row in first)
        more = f" and {len(absent) - _NAMED:,} more" if len(absent) > _NAMED else ""
        count = counted(len(absent), "label")
        logger.warning("%s: %s for traces not in the input: %s%s.", absent[0].file, count, names, more)
    return placement


def _report(problem: InputError, on_error: Callable[[InputError], object] | None) -> None:
    if on_error is None:
        raise problem
    on_error(problem)

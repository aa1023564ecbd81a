"""An eval suite's results file: for each run its outcome, the grader's feedback and its task."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentlocate.errors import InputError
from agentlocate.model import Trace
from agentlocate.readers.decoding import PLAIN_TEXT, read_records
from agentlocate.readers.ids import loose, names_of
from agentlocate.readers.outcome import (
    Grade,
    is_about_outcome,
    is_own_score,
    plain_key,
    states_scale,
    to_number,
)
from agentlocate.readers.problems import Report, listed
from agentlocate.readers.run_fields import task_id
from agentlocate.readers.swe_bench import report_rows
from agentlocate.readers.values import Json, as_text, first, id_text, unpack
from agentlocate.wording import counted

_RUN_KEYS = (
    *("trace", "traceid", "run", "runid", "conversationid", "sessionid", "episodeid", "threadid"),
    *("requestid", "tracefile", "file", "filename", "path", "id"),
)
_NEEDS = (
    'a column that names the run, such as "trace_id", and one such as "passed", "score" or "feedback". '
    "See docs/reference.md."
)


@dataclass(slots=True, eq=False)
class _Result:
    """The rows about one run. There may be one for each check."""

    where: str
    name: str
    group: str | None
    grade: Grade = field(default_factory=Grade)


class ResultsFile:
    """The whole file. A bad row is an error, since a run without its row would be taken for failed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_run: dict[str, _Result] = {}
        self._by_task: dict[str, _Result] = {}  # rows that name no run
        try:
            rows = [(where, row) for where, row in _rows(path) if not is_own_score(row)]
            _mark_scale([row for _, row in rows])
            for where, row in rows:
                self._add(where, row)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        results = self._all()
        if not any(result.grade.signs or result.grade.reasons or result.group for result in results):
            seen = f"Its columns are {listed(list(rows[0][1]), 12)}. " if rows else ""
            raise InputError(f"{path}: holds no results. {seen}It needs {_NEEDS}")
        self._by_loose_name: dict[str, list[_Result]] = {}
        for result in results:
            self._by_loose_name.setdefault(loose(result.name), []).append(result)

    def join(self, traces: Iterator[Trace], fail: Report, warn: Report) -> Iterator[Trace]:
        """The traces with their results. After the last, what matched nothing is named."""
        used: dict[_Result, str] = {}
        without: list[str] = []
        for trace in traces:
            result = self._named(trace.id) or self._by_run.get(trace.thread or "")
            if result and used.setdefault(result, trace.id) != trace.id:
                warn(
                    f'{self.path}: {result.where}: "{result.name}" fits "{used[result]}" and '
                    f'"{trace.id}", and went to the first. Write the whole id of the run.'
                )
                result = None
            if result := result or self._by_task.get(trace.group or ""):
                used.setdefault(result, trace.id)
                _apply(result, trace)
            elif not trace.outcome:
                without.append(trace.id)
            yield trace
        if unused := [f'"{result.name}" ({result.where})' for result in self._all() if result not in used]:
            problem = f"{self.path}: no trace matches {counted(len(unused), 'row')}: {listed(unused)}."
            warn(problem) if used else fail(
                InputError(f"{problem} `agentlocate convert` shows the traces' ids.")
            )
        if without:
            warn(f"{self.path}: has no row for {counted(len(without), 'run')}: {listed(without)}.")

    def _all(self) -> list[_Result]:
        return [*self._by_run.values(), *self._by_task.values()]

    def _add(self, where: str, row: Json) -> None:
        run = id_text(first({plain_key(key): value for key, value in row.items()}, *_RUN_KEYS))
        group = _group(row)
        if not (name := run or group):
            raise InputError(f"{where}: names no run. A results file needs {_NEEDS}")
        # A run's own `result` may be its answer, but in a results file it is the grader's.
        row = {"verdict" if _is_verdict(key, value) else key: value for key, value in row.items()}
        grade = Grade().read(row, is_grader=True)
        result = (self._by_run if run else self._by_task).setdefault(name, _Result(where, name, group))
        if not run and {result.grade.outcome, grade.outcome} == {"failed", "succeeded"}:
            raise InputError(
                f'{where}: task "{name}" both passed and failed. Add a column "trace_id" that names each run.'
            )
        result.grade.signs |= grade.signs
        result.grade.reasons += grade.reasons if grade.outcome != "succeeded" else []

    def _named(self, id: str) -> _Result | None:
        """By the id itself, or by another way to write it that only one row has."""
        if result := self._by_run.get(id):
            return result
        for name in names_of(id):
            if len(found := self._by_loose_name.get(name, [])) == 1:
                return found[0]
        return None


def _apply(result: _Result, trace: Trace) -> None:
    """The suite knows better than the trace, where it says anything."""
    fields = result.grade.fields()
    if result.grade.signs and (fields["outcome"] or trace.outcome == "succeeded"):
        trace.outcome = fields["outcome"]
    trace.feedback = None if trace.outcome == "succeeded" else fields["feedback"] or trace.feedback
    trace.group = result.group or trace.group


def are_results(headings: list[str]) -> bool:
    """Whether a file with these columns, which is of no format of traces, is an eval suite's results."""
    names = {plain_key(heading) for heading in headings}
    return not names.isdisjoint(_RUN_KEYS) and not names.isdisjoint(("passed", "pass", "score", "feedback"))


def _rows(path: Path) -> Iterator[tuple[str, Json]]:
    for line, value, _ in read_records(path, _is_header):
        if isinstance(value, InputError):
            raise InputError(f"line {line}: {value}")
        if isinstance(value, dict) and PLAIN_TEXT in value:
            raise InputError(f"has no header with {_NEEDS}")
        if (reported := report_rows(value)) is not None:
            yield from (("SWE-bench's report", row) for row in reported)
            continue
        if isinstance(value, dict) and not _is_header(value):
            value = next(
                (held for held in value.values() if isinstance(held, list)), value
            )  # {"results": [...]}
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            where = f"item {number}" if isinstance(value, list) else f"line {line or 1}"
            if not isinstance(row, dict):
                raise InputError(f"{where}: is not an object with {_NEEDS}")
            yield where, {key: unpack(cell) if is_about_outcome(key) else cell for key, cell in row.items()}


def _is_header(row: Json) -> bool:
    names = dict.fromkeys(map(plain_key, row), "named")
    has_run = bool(first(names, *_RUN_KEYS))
    has_task = bool(_group(names))
    return has_run + has_task + any(map(is_about_outcome, row)) > 1 or (has_run and len(row) > 1)


def _group(row: Json) -> str | None:
    cells = {plain_key(key): value for key, value in row.items()}
    task = first(cells, "task", "test", "case", "testcase")
    named = cells.get("group") or task_id(cells, cells.get("metadata"))
    return id_text(named or (task if isinstance(task, str | int | float) else None))


def _is_verdict(key: str, value: Any) -> bool:
    return plain_key(key) == "result" and as_text(value).casefold().startswith(("pass", "success"))


def _mark_scale(rows: list[Json]) -> None:
    """Where other runs score more than 1, a score of 1 is no success."""
    for column in {key for row in rows for key in row if plain_key(key) in ("score", "reward")}:
        if any((to_number(row.get(column)) or 0) > 1 for row in rows):
            for row in rows:
                if to_number(row.get(column)) == 1 and not any(map(states_scale, row)):
                    row[column] = "low"

"""The numbers of a run, and the simple formulas by which some of them follow from those before."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, ParsedText, telling
from agentlocate.evidence.values import Key, Value

_OPERANDS = 24  # how many numbers back a formula may reach, and how many of the task's it may use
_TOLERANCE = 0.006  # results are rounded to cents


def _formulas(a: float, b: float) -> tuple[float, ...]:
    """A product or a sum, which may have a third number added, comes first."""
    return a * b, a + b, a - b, b - a, a / b, b / a, a * b / 100, a * (1 - b / 100), a * (1 + b / 100)


class _Calculation(NamedTuple):
    """One of the `_formulas`, with its operands."""

    formula: int
    a: float
    b: float
    added: float = 0.0

    def redone(self, shifts: Mapping[Key, float]) -> float:
        a, b, added = (operand + shifts.get(operand, 0) for operand in (self.a, self.b, self.added))
        return _formulas(a, b)[self.formula] + added if a and b else 0.0


class Calculations:
    """What is found out here holds for every slip that is tried in the run, so it is found out once."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._given = [value.amount for value in _numbers(flow.task)]
        self._numbers = [_numbers(passage) for passage in flow.passages]
        self._starts = [0, *accumulate(map(len, self._numbers))]
        self.amounts = [value.amount for numbers in self._numbers for value in numbers]
        self._found: dict[tuple[int, float], _Calculation | None] = {}

    @cached_property
    def results(self) -> list[list[int]]:
        """For each step, the places in `amounts` of the numbers that it brings in."""
        return [
            [
                place
                for place, value in enumerate(numbers, self._starts[passage.step])
                if self._flow.origin(value) == passage.step and telling(passage, value)
            ]
            for passage, numbers in zip(self._flow.passages, self._numbers, strict=True)
        ]

    def is_computed(self, step: int, amount: float) -> bool:
        """Whether it is a product, sum or difference of the latest numbers, up to the end of a step."""
        first = self._starts[max(step - _OPERANDS, 0)]
        task = self._given if step < _OPERANDS else []
        operands = {*(task + self.amounts[first : self._starts[step + 1]])[-_OPERANDS:]} - {amount}
        pairs = product(operands, repeat=2)
        return any(abs(result - amount) < _TOLERANCE for a, b in pairs for result in (a * b, a + b, a - b))

    def recompute(self, place: int, shifts: Mapping[Key, float]) -> float | None:
        """What a number becomes, if a simple formula gives it from one that is shifted."""
        operands = self._given[:_OPERANDS] + self.amounts[max(place - _OPERANDS, 0) : place]
        for a in filter(shifts.__contains__, operands):
            if (place, a) not in self._found:
                self._found[place, a] = _calculation(self.amounts[place], a, dict.fromkeys(operands))
            if calculation := self._found[place, a]:
                return calculation.redone(shifts)
        return None


def _calculation(result: float, a: float, operands: Mapping[float, None]) -> _Calculation | None:
    for b in operands:
        if a == b or b == 1:
            continue
        outcomes = _formulas(a, b)
        for outcome in outcomes:
            if abs(outcome - result) < _TOLERANCE:
                return _Calculation(outcomes.index(outcome), a, b)
        for formula in 0, 1:
            rest = result - outcomes[formula]
            if rest > 10 and (added := round(rest, 2)) in operands and added > 10:
                return _Calculation(formula, a, b, added)
    return None


def _numbers(passage: ParsedText) -> list[Value]:
    return [value for value in passage.values if value.kind == "number" and value.amount]

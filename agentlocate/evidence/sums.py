"""Calculations that an agent writes out, and gets wrong."""

import re
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from agentlocate.evidence.arithmetic import tolerance
from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import Value

# What may stand between two numbers of a calculation: a unit, an operator and a currency sign.
_GAP = re.compile(r"(?: [a-zA-Z]{2,10})? ([-+*/=x×÷−]|\\times) [$€£]?")
_OPERATOR_BEFORE = re.compile(r"[-+*/×÷−^(%)]\s*[$€£]?$|\b(?:x|of|times|sqrt) ?[$€£]?$")
_OPERATOR_AFTER = re.compile(r" ?(?:[-+*/×÷−^%(]|x |\\|k\b|[mb]illion)")


class WorkedSum(NamedTuple):
    """A calculation that is written out from `start`, with the result that it states and the true one."""

    start: int
    stated: Value
    result: float
    right: bool


def find(flow: Flow) -> Iterator[Sign]:
    """Checks chains such as `3 x 120 + 45 = 405`, and leaves anything more involved alone."""
    for step in flow.turns:
        if step in flow.observations:
            continue
        passage = flow.passages[step]
        for start, stated, result, right in worked_sums(passage):
            if not right:
                last, written = flow.last[stated.key], quote(passage.text[start : stated.end])
                yield Sign(
                    step,
                    "miscalculation",
                    3.0,
                    f"It writes {written}, but that makes {result:.10g}.",
                    (last,) if last > step else (),
                    "Do arithmetic with a tool.",
                )


def worked_sums(passage: Passage) -> Iterator[WorkedSum]:
    """A result may be rounded, or given as a percentage."""
    for (*terms, stated), operators in _calculations(passage) if " = " in passage.text else ():
        result = abs(_evaluate([term.amount for term in terms], operators))
        slack = max(1.9 * tolerance(passage.spelling(stated)), result * 0.001)
        right = any(abs(result * unit - stated.amount) <= slack for unit in (1, 100))
        yield WorkedSum(terms[0].start, stated, result, right)


def _calculations(passage: Passage) -> Iterator[tuple[list[Value], list[str]]]:
    text = passage.text
    chain: list[Value] = []
    operators: list[str] = []
    for value in passage.values:
        if value.kind != "number":
            continue
        gap = _GAP.fullmatch(text, chain[-1].end, value.start) if chain else None
        if gap and gap[1] != "=":
            chain.append(value)
            operators.append(gap[1])
            continue
        if gap and operators:
            before = text[max(0, chain[0].start - 8) : chain[0].start]
            if not _OPERATOR_BEFORE.search(before) and not _OPERATOR_AFTER.match(text, value.end):
                yield [*chain, value], operators
        chain, operators = [value], []


def _evaluate(numbers: list[float], operators: list[str]) -> float:
    products = [[numbers[0]]]
    for operator, number in zip(operators, numbers[1:], strict=True):
        if operator in "+-−":
            products.append([number if operator == "+" else -number])
        else:
            products[-1].append(1 / number if operator in "/÷" and number else number)
    return sum(map(prod, products))

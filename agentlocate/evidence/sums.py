"""Calculations that an agent writes out, and gets wrong."""

import re
from collections.abc import Iterator
from math import prod

from agentlocate.evidence.arithmetic import tolerance
from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import Value

# What may stand between two numbers of a calculation: a unit, an operator and a currency sign.
_GAP = re.compile(r"(?: [a-zA-Z]{2,10})? ([-+*/=x×÷−]|\\times) [$€£]?")
_OPERATOR_BEFORE = re.compile(r"[-+*/×÷−^(%)]\s*[$€£]?$|\b(?:x|of|times|sqrt) ?[$€£]?$")
_OPERATOR_AFTER = re.compile(r" ?(?:[-+*/×÷−^%(]|x |\\|k\b|[mb]illion)")


def find(flow: Flow) -> Iterator[Sign]:
    """Checks chains such as `3 x 120 + 45 = 405`, and leaves anything more involved alone."""
    for step in flow.turns:
        passage = flow.passages[step]
        if " = " not in passage.text or step in flow.observations:
            continue
        for chain, operators in _calculations(passage):
            *terms, stated = chain
            result = abs(_evaluate([term.amount for term in terms], operators))
            slack = max(2 * tolerance(passage.spelling(stated)) - 0.03, result * 0.001)
            if all(abs(result * unit - stated.amount) > slack for unit in (1, 100)):
                last = flow.last[stated.key]
                yield Sign(
                    step,
                    "miscalculation",
                    3.0,
                    f"It writes {quote(passage.text[chain[0].start : stated.end])}, but that makes {result:.10g}.",
                    (last,) if last > step else (),
                    "Do arithmetic with a tool.",
                )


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

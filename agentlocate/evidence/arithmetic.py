"""Decides whether a number follows from others by the arithmetic that agents do in their heads."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations

_UNITS = (1, 2, 100, 1000, 1e6, 60, 1024)


def tolerance(spelling: str) -> float:
    """How far rounding can have moved a number that is written this way."""
    _, point, decimals = spelling.partition(".")
    return 0.51 * 10.0 ** -len(decimals) if point else 0.51


def follows(target: float, slack: float, operands: Sequence[float]) -> bool:
    """By rounding, a change of unit, one operation, a percentage, or adding up neighbours."""
    slack = slack if target >= 20 or slack < 0.5 else 1e-9  # nearly anything rounds to a small whole number
    return any(abs(result - target) <= slack for result in _one_step(operands))


def follows_in_two_steps(target: float, operands: Sequence[float]) -> bool:
    """Such as a price times a quantity, plus shipping. With many operands this is often true by chance."""
    known = {round(operand, 2) for operand in operands}
    return any(
        round(abs(target - part), 2) in known or (part and round(target / part, 4) in known)
        for a, b in combinations(known, 2)
        for part in (a * b, a + b)
    )


def _one_step(operands: Sequence[float]) -> Iterator[float]:
    for operand in operands:
        for unit in _UNITS:
            yield operand * unit
            yield operand / unit
    for a, b in combinations(operands, 2):
        low, high = (a, b) if a < b else (b, a)
        yield from (low + high, high - low, low * high)
        if low:
            yield from (high / low, low / high, 100 * low / high, 100 * (high - low) / low)
            yield from (100 * (high - low) / high, (low + high) / 2)
        for rate, base in ((low, high), (high, low)):
            if rate < 100:
                part = base * (rate if rate < 1 else rate / 100)
                yield from (part, base - part, base + part)
    for stride in (1, 2, 3):  # a column of a table is every second or third number
        for start in range(len(operands)):
            yield from accumulate(operands[start::stride])

"""Picks a plausible wrong value, and writes it the way the right one was written."""

import re
from random import Random

from agentlocate.evidence.values import Value

_DIGITS = re.compile(r"\d+")
_DAY = re.compile(r"(\d+)(st|nd|rd|th)?")


def shift(value: Value, spelling: str, rng: Random) -> float | None:
    """How far to move a value: in its own unit, in days or hours, or in an identifier's last digits."""
    if value.kind == "date":
        day = int(str(value.key)[3:])
        return rng.choice([step for step in (-7, -2, -1, 1, 2, 7) if 1 <= day + step <= 28])
    if value.kind == "time":
        hour = int(value.amount) // 60 % 12
        return rng.choice([step for step in (-2, -1, 1, 2) if 1 <= hour + step <= 11]) if hour else None
    if value.kind == "identifier":
        runs = _DIGITS.findall(spelling)
        return int(_slip(runs[-1], rng)) - int(runs[-1]) if runs and len(runs[-1]) < 15 else None
    if spelling.isalpha():  # "three" would become "4", which stands out
        return None
    if value.amount <= 10 and value.amount.is_integer():
        return rng.choice((-1, 1)) if value.amount > 2 else 1
    # The slip is in the leading digits: a few cents would not make a run fail.
    digits = f"{value.amount:f}".rstrip("0")
    whole, _, fraction = digits.partition(".")
    if len(whole) > 1:
        return int(_slip(whole[:3], rng) + whole[3:]) - int(whole)
    if not fraction:
        return None
    return round(float(f"{whole}.{_slip(fraction[:2], rng)}{fraction[2:]}") - value.amount, 9)


def respell(value: Value, spelling: str, by: float) -> str:
    """`spelling`, moved by a `shift`."""
    if value.kind == "number":
        return _number(spelling, value.amount + by)
    runs = list(_DAY.finditer(spelling) if value.kind == "date" else _DIGITS.finditer(spelling))
    if value.kind == "date":
        day = int(str(value.key)[3:])
        run = next(run for run in reversed(runs[:3]) if int(run[1]) == day)
        day += int(by)
        suffix = {1: "st", 2: "nd", 3: "rd"}.get(day % 20, "th") if run[2] else ""
        new = f"{day:0{2 if len(runs) > 1 and len(run[1]) == 2 else 1}}{suffix}"
    else:
        run = runs[0 if value.kind == "time" else -1]
        width = 1 if spelling[-1] in "mM" and value.kind == "time" else len(run[0])
        new = f"{abs(int(run[0][:15]) + int(by)):0{width}}"
    return spelling[: run.start()] + new + spelling[run.end() :]


def _slip(digits: str, rng: Random) -> str:
    """Two neighbouring digits swapped, or one replaced."""
    swaps = [digits[:i] + digits[i + 1] + digits[i] + digits[i + 2 :] for i in range(len(digits) - 1)]
    position = rng.randrange(len(digits))
    others = [digits[:position] + digit + digits[position + 1 :] for digit in "123456789"]
    swaps = [swap for swap in swaps if swap != digits and (swap[0] != "0" or digits[0] == "0")]
    return rng.choice(swaps if swaps and rng.random() < 0.5 else [new for new in others if new != digits])


def _number(spelling: str, amount: float) -> str:
    comma = spelling[-3:-2] == ","
    decimals = 2 if comma else len(spelling.partition(".")[2])
    if abs(round(amount, decimals) - amount) > 0.004:
        decimals = 2
    grouped = "." in spelling if comma else "," in spelling
    text = f"{amount:{',' if grouped else ''}.{decimals}f}"
    return text.translate(str.maketrans(",.", ".,")) if comma else text

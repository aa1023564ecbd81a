"""A quantity that keeps its number and changes its unit."""

import re
from collections.abc import Iterator

from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.known import INDEXED
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import Key, Value

# The units of one quantity, each with its spellings.
_QUANTITIES = (
    ("$ usd dollar", "€ eur euro", "£ gbp", "¥ jpy yen", "chf franc"),
    ("km kilometre kilometer", "mi mile", "metre meter", "ft feet", "cm", "inch inches"),
    ("kg kilogram", "lb", "gram", "oz ounce"),
    ("°c celsius", "°f fahrenheit"),
    ("millisecond", "sec second", "min minute", "hr hour", "day", "week", "month", "year"),
    ("kb", "mb", "gb", "tb"),
)
_UNITS = {
    spelling.removesuffix("s"): (quantity, unit)
    for quantity, units in enumerate(_QUANTITIES)
    for unit, spellings in enumerate(units)
    for spelling in spellings.split()
}
_AFTER = re.compile(r" ?([€°]?[a-zA-Z]{0,12})")


def find(flow: Flow) -> Iterator[Sign]:
    """Finds "1,450 USD" after "1,450 EUR"."""
    first: dict[tuple[Key, int], tuple[int, Passage, str]] = {}
    turns = set(flow.turns) - flow.observations
    for passage in (flow.task, *flow.passages):
        for value in passage.values[:INDEXED]:
            if value.kind != "number" or value.amount <= 10 or not (found := _unit(passage.text, value)):
                continue
            quantity, unit, wording = found
            right, source, original = first.setdefault((value.key, quantity), (unit, passage, wording))
            if unit != right and passage.step in turns and source.step < passage.step:
                yield Sign(
                    passage.step,
                    "contradiction",
                    0.8,
                    f"It gives {quote(wording)} where {source.place} has {quote(original)}.",
                    source.cited,
                    "Keep each figure's unit, or convert the figure.",
                )


def _unit(text: str, value: Value) -> tuple[int, int, str] | None:
    after = _AFTER.match(text, value.end)
    if after and (unit := _UNITS.get(after[1].lower().removesuffix("s"))):
        return *unit, text[value.start : after.end()]
    if (sign := text[value.start - 1 : value.start]) in ("$", "€", "£", "¥"):
        return *_UNITS[sign], text[value.start - 1 : value.end]
    return None

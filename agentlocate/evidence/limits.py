"""Choices that break a limit which the user set, such as "under $200" or "arrive before 12:00"."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import Key, Value, anchors

_LIMIT = re.compile(
    r"\b(?:(?P<upper>under|below|before|by|within|at most|up to|no (?:more|later) than|less than"
    r"|max(?:imum)?(?: of)?|budget(?: of| is)?|not exceed)"
    r"|(?<!not )(?:over|above|after|at least|no (?:less|earlier) than|more than|min(?:imum)?(?: of)?)) [$€£]?$",
    re.IGNORECASE,
)
_RECORD_END = re.compile(r"[}\n;]")
_MAX_LIMITS = 12


class _Limit(NamedTuple):
    passage: Passage
    value: Value
    upper: bool
    about: set[str]
    wording: str


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the first step that singles out an option which breaks a limit, where another option keeps it."""
    for limit in islice(_limits(flow), _MAX_LIMITS):
        breaking: dict[Key, tuple[Passage, Value]] = {}
        keeping: set[Key] = set()
        for step, passage in zip(flow.steps, flow.passages, strict=True):
            if step.kind == "tool":
                for option, measure in _options(passage, limit):
                    if (
                        measure.amount > limit.value.amount
                        if limit.upper
                        else measure.amount < limit.value.amount
                    ):
                        breaking[option.key] = passage, measure
                    else:
                        keeping.add(option.key)
            elif step.kind == "agent" and keeping and passage.step > limit.passage.step:
                named = {value.key: value for value in passage.values}
                chosen = [key for key in named if key in breaking and key not in keeping]
                if len(chosen) == 1 and not any(key in keeping for key in named):
                    source, measure = breaking[chosen[0]]
                    yield Sign(
                        passage.step,
                        "broken-limit",
                        2.0
                        if flow.last[chosen[0]] > passage.step + 1 or passage.step == flow.turns[-1]
                        else 0.4,
                        f"It chooses {quote(passage.spelling(named[chosen[0]]))}, for which {source.place} gives "
                        f"{source.spelling(measure)}, although {limit.passage.place} says {quote(limit.wording)}.",
                        (*limit.passage.cited, source.step),
                        f"Rule out the options that are not {quote(limit.wording)} before choosing.",
                    )
                    break


def _limits(flow: Flow) -> Iterator[_Limit]:
    for passage in flow.requests:
        for value in passage.values:
            if value.kind in ("number", "time", "date") and (
                match := _LIMIT.search(passage.text, max(0, value.start - 20), value.start)
            ):
                about = anchors(passage.text, value) | anchors(
                    passage.text, value._replace(start=match.start())
                )
                yield _Limit(
                    passage, value, bool(match["upper"]), about, passage.text[match.start() : value.end]
                )


def _options(passage: Passage, limit: _Limit) -> Iterator[tuple[Value, Value]]:
    """Each identifier in a tool's result, with the value in the same record that the limit speaks of."""
    option = None
    for value in passage.values:
        if option and (
            value.start - option.end > 300 or _RECORD_END.search(passage.text, option.end, value.start)
        ):
            option = None
        if value.kind == "identifier":
            option = option or value
        elif option and value.kind == limit.value.kind and anchors(passage.text, value) & limit.about:
            yield option, value
            option = None

"""Choices that break a limit which the user set, such as "under $200" or "arrive before 12:00"."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, Passage, telling
from agentlocate.evidence.known import INDEXED
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.tools import acts
from agentlocate.evidence.values import MONEY, Key, Value, anchors

_LIMIT = re.compile(
    r"\b(?:(?P<upper>under|below|before|by|within|at most|up to|no (?:more|later) than|less than"
    r"|max(?:imum)?(?: of)?|budget(?: of| is)?|not exceed)"
    r"|(?<!not )(?:over|above|after|at least|no (?:less|earlier) than|more than|min(?:imum)?(?: of)?)) [$€£]?$",
    re.IGNORECASE,
)
_RECORD_END = re.compile(r"[}\n;]")
_MAX_LIMITS, _MAX_RESULT = 6, 20_000


class _Limit(NamedTuple):
    passage: Passage
    value: Value
    upper: bool
    about: set[str]
    wording: str


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the first step that singles out an option which breaks a limit."""
    for limit in islice(_limits(flow), _MAX_LIMITS):
        breaking: dict[Key, tuple[Passage, Value]] = {}
        keeping: set[Key] = set()
        for step, passage in zip(flow.steps, flow.passages, strict=True):
            if step.kind == "tool":
                for names, measure in _options(passage, limit):
                    excess = measure.amount - limit.value.amount
                    if excess > 0 if limit.upper else excess < 0:
                        breaking.update(dict.fromkeys(names, (passage, measure)))
                    else:
                        keeping.update(names)
            elif step.kind == "agent" and breaking and passage.step > limit.passage.step:
                chosen = [
                    value for value in passage.values if (value.key in breaking) != (value.key in keeping)
                ]
                # A step that also names an option within the limit is comparing them.
                if (
                    chosen
                    and (keeping or (acts(step) and MONEY in limit.about))
                    and all(value.key in breaking for value in chosen)
                ):
                    yield _sign(flow, limit, passage, chosen[0], *breaking[chosen[0].key])
                    break


def _sign(
    flow: Flow, limit: _Limit, passage: Passage, option: Value, source: Passage, measure: Value
) -> Sign:
    kept = flow.last[option.key] > passage.step or passage.step == flow.turns[-1]
    return Sign(
        passage.step,
        "broken-limit",
        2.0 if kept else 0.3,
        f"It chooses {quote(passage.spelling(option))}, for which {source.place} gives "
        f"{source.spelling(measure)}, although {limit.passage.place} says {quote(limit.wording)}.",
        (*limit.passage.cited, source.step),
        f"Rule out the options that are not {quote(limit.wording)} before choosing.",
    )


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


def _options(result: Passage, limit: _Limit) -> Iterator[tuple[list[Key], Value]]:
    """For each record of a tool's result, what it is called, and the value in it that the limit speaks of."""
    ends = [end.start() for end in _RECORD_END.finditer(result.text, 0, _MAX_RESULT)]
    for _, group in groupby(result.values[:INDEXED], lambda value: bisect(ends, value.start)):
        record = list(group)
        names = [v.key for v in record if v.kind in ("identifier", "name") and telling(result, v)]
        alike = [value for value in record if value.kind == limit.value.kind]
        measures = [value for value in alike if anchors(result.text, value) & limit.about]
        if (
            not measures and limit.value.kind == "time"
        ):  # "before" speaks of the end, and "after" of the start
            measures = alike[-1:] if limit.upper else alike[:1]
        if measures:
            yield names[:3], measures[0]

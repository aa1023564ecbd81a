"""Choices against the user's terms: over a limit such as "under $200", or not "the cheapest"."""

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
    r"|max(?:imum)?(?: of)?|budget(?: of| is|:)?|not exceed)"
    r"|(?<!not )(?:over|above|after|at least|no (?:less|earlier) than|more than|min(?:imum)?(?: of)?))"
    r" [$€£]?$",
    re.IGNORECASE,
)
_CHEAPEST = re.compile(r"cheapest|lowest[- ](?:price|fare|cost)|least expensive", re.IGNORECASE)
_RECORD_END = re.compile(r"[}\n;]")
_MAX_TERMS, _MAX_RESULT = 6, 20_000


class _Term(NamedTuple):
    """A limit on a kind of value. Without a `bound`, the limit is the best that the result offers."""

    passage: Passage
    wording: str
    kind: str
    about: set[str]
    bound: float | None
    upper: bool = True


class _Option(NamedTuple):
    """A record of a tool's result: what it is called, and the value in it that a term speaks of."""

    result: Passage
    names: list[Key]
    measure: Value


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the first step that singles out an option which breaks a term."""
    terms = list(islice(_terms(flow), _MAX_TERMS))
    # The cheapest of all need not be the cheapest within the limits.
    for term in [term for term in terms if term.bound is not None] or terms[:1]:
        yield from islice(_choices(flow, term), 1)
        yield from islice(_overspending(flow, term), 1)


def _terms(flow: Flow) -> Iterator[_Term]:
    for passage in flow.requests:
        text = passage.text
        for value in passage.values:
            if value.kind in ("number", "time", "date") and (
                match := _LIMIT.search(text, max(0, value.start - 20), value.start)
            ):
                about = anchors(text, value) | anchors(text, value._replace(start=match.start()))
                wording = text[match.start() : value.end]
                yield _Term(passage, wording, value.kind, about, value.amount, bool(match["upper"]))
        if match := _CHEAPEST.search(text):
            yield _Term(passage, match[0], "number", {MONEY}, None)


def _choices(flow: Flow, term: _Term) -> Iterator[Sign]:
    breaking: dict[Key, _Option] = {}
    keeping: set[Key] = set()
    for step, passage in zip(flow.steps, flow.passages, strict=True):
        if step.kind == "tool" and (options := list(_options(passage, term))):
            bound = min(option.measure.amount for option in options) if term.bound is None else term.bound
            for option in options:
                if option.measure.amount > bound if term.upper else option.measure.amount < bound:
                    breaking.update(dict.fromkeys(option.names, option))
                else:
                    keeping.update(option.names)
        elif step.kind == "agent" and breaking and passage.step > term.passage.step:
            named = [value for value in passage.values if (value.key in breaking) != (value.key in keeping)]
            # A step that also names an option within the limit is comparing them.
            if not named or any(value.key in keeping for value in named):
                continue
            if keeping or (acts(step) and MONEY in term.about):
                result, _, measure = breaking[named[0].key]
                kept = flow.last[named[0].key] > passage.step or passage.step == flow.turns[-1]
                yield Sign(
                    passage.step,
                    "broken-limit",
                    (2.0 if kept else 0.3) * (0.5 if term.bound is None else 1.0),
                    f"It chooses {quote(passage.spelling(named[0]))}, for which {result.place} gives "
                    f"{result.spelling(measure)}, although {term.passage.place} says {quote(term.wording)}.",
                    (*term.passage.cited, result.step),
                    f"Check the options against {quote(term.wording)} before choosing.",
                )


def _overspending(flow: Flow, term: _Term) -> Iterator[Sign]:
    """A sum of the agent's own that is over the budget. A limit for each night or person is no budget."""
    if term.bound is None or not term.wording.lower().startswith("budget") or term.about & {"night", "day"}:
        return
    for passage in map(flow.passages.__getitem__, flow.turns):
        for value in passage.values[:INDEXED]:
            over = value.kind == "number" and value.amount > term.bound and flow.origin(value) == passage.step
            if over and MONEY in anchors(passage.text, value):
                yield Sign(
                    passage.step,
                    "broken-limit",
                    0.8,
                    f"It arrives at {passage.spelling(value)}, although {term.passage.place} says "
                    f"{quote(term.wording)}.",
                    term.passage.cited,
                    "Keep a running total, and check it against the budget before choosing.",
                )


def _options(result: Passage, term: _Term) -> Iterator[_Option]:
    ends = [end.start() for end in _RECORD_END.finditer(result.text, 0, _MAX_RESULT)]
    for _, group in groupby(result.values[:INDEXED], lambda value: bisect(ends, value.start)):
        record = list(group)
        names = [v.key for v in record if v.kind in ("identifier", "name") and telling(result, v)]
        alike = [value for value in record if value.kind == term.kind]
        measures = [value for value in alike if anchors(result.text, value) & term.about]
        if not measures and term.kind == "time":  # "before" speaks of the end, and "after" of the start
            measures = alike[-1:] if term.upper else alike[:1]
        if measures:
            yield _Option(result, names[:3], measures[0])

"""Values that an agent introduces although the task and the tools give another, or none."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentlocate.evidence.arithmetic import follows, follows_in_two_steps, tolerance
from agentlocate.evidence.flow import TASK, Flow, Passage, telling
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import MONEY, Key, Value, anchors
from agentlocate.evidence.words import stem

# These bound the work for each step, which keeps the rule linear.
_INDEXED, _EXAMINED, _OPERANDS = 300, 8, 14
_LIST_MARK = re.compile(
    r"(?:^|\n)[\s#*>-]*$|\b(?:step|option|item|part|phase|result|line) #?$", re.IGNORECASE
)
_CODE = re.compile(r"```|\b(?:import|def|return|function|const) ")
_DIGIT = re.compile(r"\d")


class _Mention(NamedTuple):
    passage: Passage
    value: Value


class _Known:
    """What the run has established so far."""

    def __init__(self, flow: Flow) -> None:
        self.stems = {stem(word) for step in flow.steps for word in re.findall(r"[a-z]+", step.agent.lower())}
        self.rivals: dict[tuple[str, str], _Mention] = {}
        self.pairs: set[tuple[Key, str]] = set()
        self.numbers: deque[float] = deque(maxlen=_OPERANDS)
        self.given = [value.amount for value in flow.task.values if value.kind == "number"][:6]
        self.days: deque[float] = deque(maxlen=6)

    def learn(self, passage: Passage, *, trusted: bool) -> None:
        """Only what the task, the user or a tool said can be contradicted."""
        self.stems |= passage.stems
        for value in passage.values[:_INDEXED]:
            if value.kind == "name" and not (trusted and telling(passage, value)):
                continue
            for slot in _slots(passage, value):
                self.pairs.add((value.key, slot))
                if trusted:
                    self.rivals[value.kind, slot] = _Mention(passage, value)
        for value in passage.values[-_INDEXED:]:
            if value.kind == "number" and value.amount and value.amount not in self.numbers:
                self.numbers.append(value.amount)
            elif value.kind == "date":
                self.days.append(value.amount)


def find(flow: Flow) -> Iterator[Sign]:
    """At most one sign a step: that of its most suspect value."""
    known = _Known(flow)
    known.learn(flow.task, trusted=True)
    for step, passage in zip(flow.steps, flow.passages, strict=True):
        trusted = step.kind != "agent" or passage.step in flow.observations
        if not trusted and passage.step not in flow.briefings:
            fresh = {
                value.key: value for value in reversed(passage.values) if _is_new(flow, known, passage, value)
            }
            # Values that later steps take up come first.
            ranked = sorted(
                fresh.values(), key=lambda value: (flow.last[value.key] == passage.step, value.start)
            )
            signs = [_examine(flow, known, passage, value) for value in islice(ranked, _EXAMINED)]
            if best := max(filter(None, signs), key=lambda sign: sign.weight, default=None):
                yield best
        known.learn(passage, trusted=trusted)


def _is_new(flow: Flow, known: _Known, passage: Passage, value: Value) -> bool:
    if value.kind == "name":
        return (
            stem(str(value.key)) not in known.stems
            and telling(passage, value)
            and flow.origin(value) == passage.step
        )
    if value.kind == "number":
        if _LIST_MARK.search(passage.text[max(0, value.start - 10) : value.start]) and value.amount < 30:
            return False
        if not telling(passage, value):  # a small number is new only as a count of something
            near = anchors(passage.text, value)
            return value.amount > 1 and not any((value.key, slot) in known.pairs for slot in near)
    return flow.origin(value) == passage.step


def _slots(passage: Passage, value: Value) -> set[str]:
    """Two values that share a slot are candidates for being the same thing."""
    slots = anchors(passage.text, value)
    spelling = passage.spelling(value)
    if value.kind == "identifier":
        slots.add("shape " + _DIGIT.sub("9", str(value.key)))
    if value.kind in ("identifier", "number") and len(digits := _DIGIT.findall(spelling)) > 1:
        slots.add(
            "digits " + "".join(sorted(digits if value.kind == "identifier" else f"{value.amount:.10g}"))
        )
    if value.kind in ("date", "time"):
        slots.add("any")
    return slots


def _examine(flow: Flow, known: _Known, passage: Passage, value: Value) -> Sign | None:
    doubt = _doubt(known, passage, value)
    if not doubt:
        return None
    spelling, step = passage.spelling(value), passage.step
    last = flow.last[value.key] if telling(passage, value) else step
    acted_on = value.start >= len(flow.steps[step].content)
    weight = doubt * (1.0 if last > step or acted_on or step == flow.turns[-1] else 0.4)
    if _CODE.search(passage.text, max(0, value.start - 2000), value.start):
        weight *= 0.3  # the constants of a program are its author's to choose
    carried = (last,) if last > step else ()
    onward = f", and it is carried on to step {last}" if carried else ""
    rival, likeness = _rival(known, passage, value)
    if rival and not any(other.key == rival.value.key for other in passage.values[:_INDEXED]):
        if flow.last_said.get(rival.value.key, TASK) > last:
            weight *= 0.3  # the right value came back, so the slip may have been repaired
        right, place = rival.passage.spelling(rival.value), rival.passage.place
        return Sign(
            step,
            "contradiction",
            weight * likeness,
            f"It gives {quote(spelling)} where {place} has {quote(right)}{onward}.",
            (*rival.passage.cited, *carried),
            f"Use {quote(right)} from {place}, and check values against their source before passing them on.",
        )
    if not telling(passage, value):
        return None
    return Sign(
        step,
        "unsupported",
        weight * (0.12 if value.kind == "name" else 0.4),
        f"It introduces {quote(spelling)}, which neither the task nor any earlier step supports{onward}.",
        carried,
        f"Look up or compute {quote(spelling)} with a tool before relying on it.",
    )


def _doubt(known: _Known, passage: Passage, value: Value) -> float:
    """1 for a value that nothing explains, down to 0 for one that plainly follows from known ones."""
    if value.kind == "date":
        spans = {*known.numbers, *known.given}
        return 0.2 if any(abs(value.amount - day) in spans for day in known.days) else 1.0
    if value.kind == "time":
        return 0.5
    if value.kind != "number":
        return 1.0
    beside = [
        other.amount
        for other in passage.values[:_INDEXED]
        if other.kind == "number" and other.key != value.key
    ]
    operands = list(dict.fromkeys([*known.given, *known.numbers, *beside[:8]]))
    derived = follows(value.amount, tolerance(passage.spelling(value)), operands)
    if not telling(passage, value):
        return 0.15 if derived else 0.3
    if derived:
        return 0.15 if value.amount < 100 and value.amount.is_integer() else 0.03
    return 0.5 if follows_in_two_steps(value.amount, operands) else 1.0


def _rival(known: _Known, passage: Passage, value: Value) -> tuple[_Mention | None, float]:
    """The established value that this one most likely stands in for, and how strong the likeness is."""
    likeness: dict[Key, float] = {}
    mentions: dict[Key, _Mention] = {}
    for slot in sorted(_slots(passage, value)):
        if (rival := known.rivals.get((value.kind, slot))) and rival.value.key != value.key:
            share = 2.0 if slot.startswith(("digits ", "shape ")) else 0.4 if slot == MONEY else 0.8
            likeness[rival.value.key] = likeness.get(rival.value.key, 0) + share
            mentions[rival.value.key] = rival
    if not likeness:
        return None, 0
    best = max(likeness, key=likeness.__getitem__)
    return mentions[best], min(likeness[best], 3.0)

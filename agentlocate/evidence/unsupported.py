"""Values that an agent introduces although the task and the tools give another, or none."""

import re
from collections.abc import Iterator

from agentlocate.evidence.arithmetic import follows, follows_in_two_steps, tolerance
from agentlocate.evidence.errors import failure
from agentlocate.evidence.flow import TASK, Flow, Passage, telling
from agentlocate.evidence.known import INDEXED, Known, Rival
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.sums import worked_sums
from agentlocate.evidence.tools import acts
from agentlocate.evidence.values import Value
from agentlocate.evidence.words import stems

_EXAMINED = 8  # values a step
_LIST_MARK = re.compile(r"\n[ #*>-]*$|\b(?:step|option|item|part|phase|result|line) #?$", re.IGNORECASE)
_CODE = re.compile(r"```|\b(?:import|def|function|const) |Traceback")


def find(flow: Flow) -> Iterator[Sign]:
    """At most one sign a step: that of its most suspect value, strengthened by the others."""
    known = Known(flow)
    for step, passage in zip(flow.steps, flow.passages, strict=True):
        trusted = step.kind != "agent" or passage.step in flow.observations
        if not trusted and passage.step not in flow.briefings:
            signs = [_examine(flow, known, passage, value) for value in _candidates(flow, known, passage)]
            if found := sorted(filter(None, signs), key=lambda sign: -sign.weight):
                best, *others = found[:4]
                yield best._replace(weight=best.weight + sum(sign.weight for sign in others) / 4)
        known.learn(passage, trusted=trusted)


def _candidates(flow: Flow, known: Known, passage: Passage) -> list[Value]:
    """New values before old ones in a new role, and of those first the ones that later steps take up."""
    firsts = {value.key: value for value in reversed(passage.values[: 5 * INDEXED])}
    for worked in worked_sums(passage):  # which have a rule of their own
        firsts.pop(worked.stated.key, None)
    chosen = [value for value in firsts.values() if _is_candidate(flow, known, passage, value)]
    chosen.sort(key=lambda v: (flow.origin(v) < passage.step, flow.last[v.key] == passage.step, v.start))
    return chosen[:_EXAMINED]


def _is_candidate(flow: Flow, known: Known, passage: Passage, value: Value) -> bool:
    new = flow.origin(value) == passage.step
    if value.kind == "name":
        return new and telling(passage, value) and not stems(str(value.key)) <= known.stems
    if value.kind != "number":
        return new
    line = "\n" * (value.start < 10) + passage.text[max(0, value.start - 10) : value.start]
    if value.amount in (0, 1) or (value.amount < 30 and _LIST_MARK.search(line)):
        return False
    return new or known.in_new_role(passage, value)


def _examine(flow: Flow, known: Known, passage: Passage, value: Value) -> Sign | None:
    spelling, step = passage.spelling(value), passage.step
    new = flow.origin(value) == step
    rival = known.rival(passage, value)
    if not new and not (rival and _could_be_misread(flow, passage, value, rival)):
        return None
    last = flow.last[value.key] if new else step
    weight = (_doubt(flow, known, passage, value) if new else 0.35) * _reach(flow, passage, value, last)
    carried = (last,) if last > step else ()
    onward = f", and it is carried on to step {last}" if carried else ""
    alone = _weight_alone(flow, passage, value) if new else 0.0
    if rival and rival.likeness > max(alone, 0.5):
        right, place = quote(rival.passage.spelling(rival.value)), rival.passage.place
        return Sign(
            step,
            "contradiction",
            weight * _weight_against(flow, rival, last),
            f"It gives {quote(spelling)} where {place} has {right}{onward}.",
            (*rival.passage.cited, *carried),
            f"Use {right} from {place}, and check values against their source before passing them on.",
        )
    return Sign(
        step,
        "unsupported",
        weight * alone,
        f"It introduces {quote(spelling)}, which neither the task nor an earlier step supports{onward}.",
        carried,
        f"Look up or compute {quote(spelling)} with a tool before relying on it.",
    )


def _could_be_misread(flow: Flow, passage: Passage, value: Value, rival: Rival) -> bool:
    """A known number is suspect as a small count, or as the wrong field of the result that it came from."""
    if not telling(passage, value):
        return not telling(rival.passage, rival.value)
    return (
        flow.origin(value) == rival.passage.step and flow.last_said.get(rival.value.key, TASK) < passage.step
    )


def _weight_alone(flow: Flow, passage: Passage, value: Value) -> float:
    """Agents rightly bring in names, files and small numbers of their own; seldom figures and codes."""
    if value.kind == "identifier":
        return 0.4 if sum(map(str.isdigit, str(value.key)[-8:])) > 1 else 0.1
    if value.kind == "name" or not telling(passage, value):
        return 0.3 if _is_acted_on(flow, passage, value) else 0.12 if value.kind == "name" else 0.0
    # A figure that turns up right after a tool failed to deliver it was very likely made up.
    before = flow.steps[passage.step - 1]
    return 1.2 if passage.step and before.kind == "tool" and failure(before) else 0.4


def _is_acted_on(flow: Flow, passage: Passage, value: Value) -> bool:
    step = flow.steps[passage.step]
    return value.start >= len(step.content) and acts(step)


def _weight_against(flow: Flow, rival: Rival, last: int) -> float:
    if rival.value.kind == "name":
        return min(rival.likeness, 1.6) * (1.0 if rival.passage.step == TASK else 0.4)
    repaired = flow.last_said.get(rival.value.key, TASK) > last  # the right value came back
    return min(rival.likeness, 3.0) * (0.4 if repaired else 1.0)


def _reach(flow: Flow, passage: Passage, value: Value, last: int) -> float:
    """Whether the value can have mattered: it is used again, acted on, or part of the answer."""
    used = last > passage.step or _is_acted_on(flow, passage, value)
    reach = 1.0 if used else 0.7 if passage.step == flow.turns[-1] else 0.4
    # The constants of a program are its author's to choose.
    return reach * (0.3 if _CODE.search(passage.text, max(0, value.start - 2000), value.start) else 1.0)


def _doubt(flow: Flow, known: Known, passage: Passage, value: Value) -> float:
    """1 for a value that nothing explains, down to nearly 0 for one that plainly follows from known ones."""
    if value.kind == "date":
        spans = {*known.numbers, *known.given}
        return 0.4 if any(abs(value.amount - day) in spans for day in known.days) else 1.0
    if value.kind != "number":
        return 0.6 if value.kind == "time" else 1.0
    # A new number further on may have been computed from this one, so it cannot vouch for it.
    beside = [
        other.amount
        for other in passage.values[:INDEXED]
        if other.kind == "number" and other.key != value.key
        if other.start < value.start or flow.origin(other) < passage.step
    ]
    operands = list(dict.fromkeys([*known.given, *known.numbers, *beside[-8:]]))
    if follows(value.amount, tolerance(passage.spelling(value)), operands):
        by_chance = value.amount < 100 and value.amount.is_integer()
        return 0.25 if by_chance else 0.03
    return 0.5 if follows_in_two_steps(value.amount, operands) else 1.0

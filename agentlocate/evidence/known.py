"""What a run has established up to some step, and what a new value might be a slip for."""

import re
from collections import deque
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, Passage, telling
from agentlocate.evidence.values import MONEY, Key, Value, anchors
from agentlocate.evidence.words import stems

# These bound the work for each step, which keeps it linear in the trace.
INDEXED, _OPERANDS = 200, 14
_DIGIT = re.compile(r"\d")


class Rival(NamedTuple):
    """An established value, and how likely it is that another was meant to be this one."""

    passage: Passage
    value: Value
    likeness: float


class Known:
    """Call `learn` on each step in turn."""

    def __init__(self, flow: Flow) -> None:
        self.stems = stems(" ".join({step.agent for step in flow.steps}))
        self.given = [value.amount for value in flow.task.values if value.kind == "number"][:6]
        self.numbers: deque[float] = deque(maxlen=_OPERANDS)
        self.days: deque[float] = deque(maxlen=6)
        self._slots: dict[tuple[str, str], Rival] = {}
        self._pairs: set[tuple[Key, str]] = set()
        self.learn(flow.task, trusted=True)

    def learn(self, passage: Passage, *, trusted: bool) -> None:
        """A value from the task, the user or a tool counts for more than one that an agent said."""
        self.stems |= passage.stems
        # In a long page some value stands beside any given word.
        share = min(1.0, 40 / (len(passage.values) or 1)) * (1.0 if trusted else 0.7)
        for value in passage.values[:INDEXED]:
            if value.kind == "name" and not (share == 1 and telling(passage, value)):
                continue
            rival = Rival(passage, value, share)
            for slot in _slots(passage, value):
                self._pairs.add((value.key, slot))
                held = self._slots.get((value.kind, slot))
                if trusted or held is None or held.value.key != value.key:
                    self._slots[value.kind, slot] = rival
        for value in passage.values[-INDEXED:]:
            if value.kind == "number" and value.amount and value.amount not in self.numbers:
                self.numbers.append(value.amount)
            elif value.kind == "date":
                self.days.append(value.amount)

    def in_new_role(self, passage: Passage, value: Value) -> bool:
        """Whether a value has never stood beside any of the words that it stands beside here."""
        return not any((value.key, slot) in self._pairs for slot in anchors(passage.text, value) - {MONEY})

    def rival(self, passage: Passage, value: Value) -> Rival | None:
        """The established value that this one most likely stands in for, unless the passage has that too."""
        present = {other.key for other in passage.values[:INDEXED]} | {value.key}
        rivals: dict[Key, Rival] = {}
        for slot in sorted(_slots(passage, value)):
            rival = self._slots.get((value.kind, slot))
            if rival and rival.value.key not in present and (" " in slot or _comparable(value, rival.value)):
                likeness = 2.0 if " " in slot else rival.likeness * (0.4 if slot == MONEY else 0.8)
                earlier = rivals.get(rival.value.key, rival._replace(likeness=0))
                rivals[rival.value.key] = earlier._replace(likeness=earlier.likeness + likeness)
        if value.kind == "number":
            for key, rival in rivals.items():
                if _one_digit_apart(f"{value.amount:.10g}", f"{rival.value.amount:.10g}"):
                    rivals[key] = rival._replace(likeness=rival.likeness * 2)
        return max(rivals.values(), key=lambda rival: rival.likeness, default=None)


def _slots(passage: Passage, value: Value) -> set[str]:
    """Two values that share a slot may be one thing. Slots with a space go by form, the others by meaning."""
    slots = anchors(passage.text, value)
    digits = _DIGIT.findall(str(value.key)) if value.kind == "identifier" else []
    if len(digits) > max(1, len(str(value.key)) // 6):
        slots |= {"shape " + _DIGIT.sub("9", str(value.key)), "digits " + "".join(sorted(digits))}
    elif value.kind == "number" and telling(passage, value) and len(passage.values) < INDEXED:
        slots.add("digits " + "".join(sorted(f"{value.amount:.10g}")))
    elif value.kind in ("date", "time"):
        slots.add(value.kind)
    return slots


def _comparable(value: Value, other: Value) -> bool:
    """Whether standing beside the same word is enough to take one for a slip for the other."""
    if value.kind == "identifier":
        return "@" in str(value.key) and "@" in str(other.key)
    return value.kind != "number" or value.amount / 12 < other.amount < value.amount * 12


def _one_digit_apart(one: str, other: str) -> bool:
    return len(one) == len(other) > 1 and sum(a != b for a, b in zip(one, other, strict=True)) == 1

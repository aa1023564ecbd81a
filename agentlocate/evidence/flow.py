"""Where each value of a trace came from, and how far it travelled."""

import re
from collections import deque
from functools import cached_property
from typing import NamedTuple

from agentlocate.evidence.values import Key, Value, values
from agentlocate.evidence.words import stems
from agentlocate.model import Trace

TASK = -1  # stands for the task wherever a step's number is expected

_ESCAPE = re.compile(r"\\(?:n|u(?![dD][89a-fA-F])([0-9a-fA-F]{4}))")
_SHORT_FIELD = re.compile(r"""[^"']{0,20}["'][,}]""")
# Lines of a warning or a stack trace, whose paths and line numbers are nobody's claim.
_DIAGNOSTIC = re.compile(r'^(?:\S{1,300}:\d+: \w*Warning| *+File "| {2,8}at \S++ \().*', re.MULTILINE)
_ADDRESS = re.compile(r"\b(?:https?|file)://")


class Passage(NamedTuple):
    """The text of a step or of the task, read once for all rules."""

    step: int
    text: str
    values: list[Value]
    stems: set[str]

    def spelling(self, value: Value) -> str:
        """A value as this passage writes it."""
        return self.text[value.start : value.end]

    @property
    def place(self) -> str:
        """For use in a sentence."""
        return "the task" if self.step == TASK else f"step {self.step}"

    @property
    def cited(self) -> tuple[int, ...]:
        """For use as evidence; the task is not a step."""
        return () if self.step == TASK else (self.step,)


class Flow:
    """The values of a trace, indexed by where they first and last appear."""

    def __init__(self, trace: Trace) -> None:
        self.steps = trace.steps
        self.task = _read(TASK, trace.task or "")
        self.passages = [_read(index, step.text) for index, step in enumerate(trace.steps)]
        self.turns = [index for index, step in enumerate(trace.steps) if step.kind == "agent"]
        self.first: dict[Key, int] = {}
        self.last: dict[Key, int] = {}
        self.last_said: dict[Key, int] = {}  # by an agent
        for passage in (self.task, *self.passages):
            by_agent = passage.step != TASK and self.steps[passage.step].kind == "agent"
            for value in passage.values:
                for key in (value.key, *value.also):
                    self.first.setdefault(key, passage.step)
                self.last[value.key] = passage.step
                if by_agent:
                    self.last_said[value.key] = passage.step

    def origin(self, value: Value) -> int:
        """The step where a value first appeared, in any spelling."""
        # The digits within a date or an identifier are no source for it.
        readings = [key for key in value.also if type(key) is type(value.key)]
        return min(self.first[key] for key in (value.key, *readings[-1:]))

    def links(self) -> list[tuple[int, ...]]:
        """For each step, the earlier steps where its values first appeared."""
        return [
            tuple(
                sorted({self.origin(v) for v in passage.values if telling(passage, v)} - {TASK, passage.step})
            )
            for passage in self.passages
        ]

    @cached_property
    def requests(self) -> list[Passage]:
        """The task, and whatever else the user said."""
        said = [passage for passage in self.passages if self.steps[passage.step].kind == "user"]
        return [self.task, *(passage for passage in said if passage.text.strip() != self.task.text.strip())]

    @cached_property
    def callers(self) -> dict[int, int]:
        """The agent's step that each tool result answers."""
        callers = {}
        waiting: dict[str, deque[int]] = {}
        latest = None
        for index, step in enumerate(self.steps):
            if step.kind == "agent":
                latest = index
                for call in step.tool_calls:
                    waiting.setdefault(call.name, deque()).append(index)
            elif step.kind == "tool" and latest is not None:
                calls = waiting.get(step.agent)
                callers[index] = calls.pop() if calls else latest
        return callers

    @cached_property
    def observations(self) -> set[int]:
        """Agents' steps that paste in a page or file, as agents with a browser of their own do."""
        return {
            index
            for index in self.turns
            if not self.steps[index].tool_calls
            and "```" not in (text := self.passages[index].text)
            and (address := _ADDRESS.search(text, 0, 500))
            and (len(text) > 1000 or address.start() < 20)
        }

    @cached_property
    def briefings(self) -> set[int]:
        """Agents' steps that quote the whole task, and so pass it on more than they work on it."""
        opening = self.task.text.strip()[:200]
        if len(opening) < 40:
            return set()
        return {index for index in self.turns if opening in self.passages[index].text}


def telling(passage: Passage, value: Value) -> bool:
    """Whether two mentions of a value are likely to be connected, unlike a "2" or a "The"."""
    if value.kind == "number":
        return value.amount > 10 or not value.amount.is_integer()
    if value.kind == "name":
        before = passage.text[max(0, value.start - 3) : value.start]
        if before.endswith((': "', ':"', ": '")):  # a field of JSON, unless it holds a sentence
            return bool(_SHORT_FIELD.match(passage.text, value.end))
        return before[-1:] == " " and before[-2:-1].isalnum() and not passage.spelling(value).isupper()
    return True


def _read(step: int, text: str) -> Passage:
    """JSON escapes are undone, so that a tool's "Z\\u00fcrich" is the agent's "Zürich"."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "\n", text)
    text = text.replace("’", "'")
    without_noise = _DIAGNOSTIC.sub(lambda line: " " * len(line[0]), text)
    return Passage(step, text, list(values(without_noise)), stems(text))

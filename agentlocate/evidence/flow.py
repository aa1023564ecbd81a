"""Where each value of a trace came from."""

import re
from dataclasses import dataclass
from functools import cached_property

from agentlocate.evidence.run import TASK, Run
from agentlocate.evidence.values import Key, Value, values
from agentlocate.evidence.words import stems
from agentlocate.model import Trace

_ESCAPE = re.compile(r"\\(?:n|u(?![dD][89a-fA-F])([0-9a-fA-F]{4}))")
_SHORT_FIELD = re.compile(r"""[^"']{0,20}["'][,}]""")


@dataclass(frozen=True)
class ParsedText:
    """The text of a step or of the task, with its values and stems."""

    step: int
    text: str
    values: list[Value]

    @cached_property
    def stems(self) -> set[str]:
        return stems(self.text)

    def spelling(self, value: Value) -> str:
        """A value as this text writes it."""
        return self.text[value.start : value.end]


class Flow(Run):
    """The values of a trace, indexed by where they first appear."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.task = _read(TASK, trace.task or "")
        self.passages = [_read(index, step.text) for index, step in enumerate(trace.steps)]
        self.first: dict[Key, int] = {}
        for passage in (self.task, *self.passages):
            for value in passage.values:
                for key in (value.key, *value.also):
                    self.first.setdefault(key, passage.step)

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
    def requests(self) -> list[ParsedText]:
        """The task, and whatever else the user said."""
        said = [passage for passage in self.passages if self.steps[passage.step].kind == "user"]
        return [self.task, *(passage for passage in said if passage.text.strip() != self.task.text.strip())]


def telling(passage: ParsedText, value: Value) -> bool:
    """Whether two mentions of a value are likely to be connected, unlike a "2" or a "The"."""
    if value.kind == "number":
        return value.amount > 10 or not value.amount.is_integer()
    if value.kind == "name":
        before = passage.text[max(0, value.start - 3) : value.start]
        if before.endswith((': "', ':"', ": '")):  # a field of JSON, unless it holds a sentence
            return bool(_SHORT_FIELD.match(passage.text, value.end))
        return before[-1:] == " " and before[-2:-1].isalnum() and not passage.spelling(value).isupper()
    return True


def _read(step: int, text: str) -> ParsedText:
    """JSON escapes are undone, so that a tool's "Z\\u00fcrich" is the agent's "Zürich"."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "\n", text)
    text = text.replace("’", "'")
    return ParsedText(step, text, list(values(text)))

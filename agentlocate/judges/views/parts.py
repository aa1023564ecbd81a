"""Divides a step into parts, by how much a judge needs each.

Text is UTF-8 bytes here: budgets count bytes, and searching them is several times quicker.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from math import isqrt

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from agentlocate.judges.views.actions import action_end, find_action, later_arguments
from agentlocate.judges.views.repeats import Repeats, longest_fresh, tidy
from agentlocate.model import Step

LINE = 150  # the bytes that stand for a step's opening or conclusion
_LONGEST_ACTION = 400
# How agents without native tool calls mark what they do. Code counts only where there is no other mark.
_ACTION_MARKS = BytesAhoCorasick(
    [b"<action", b"action:", b'action":', b"<tool_", b"<function", b"<answer", b"final answer"],
    MatchKind.LeftmostFirst,  # which the library searches for many bytes at a time
)
_CODE = b"```"
_BREAK = re.compile(rb"\n|\. ")


class Rank(IntEnum):
    """Parts get room in this order."""

    ACTION = 0  # what an agent did or concluded
    OPENING = 1  # the first line of anything else
    RULES = 2  # the task and the system prompts
    BODY = 3


@dataclass(slots=True)
class Part:
    """A stretch of a step's text. A view shows `room` bytes from its ends, and the spans in `quotes`."""

    text: bytes
    rank: Rank
    weight: int = 1  # its share of the room, among parts of its rank
    room: int = 0
    quotes: list[tuple[int, int]] = field(default_factory=list)

    @property
    def is_cut(self) -> bool:
        return self.rank == Rank.BODY and self.room < len(self.text)

    def shows(self, place: int) -> bool:
        """Whether a place in a cut part is sure to be in view."""
        if place + LINE // 3 < self.room // 2:
            return True
        return any(start <= place < end for start, end in self.quotes)


def parts_of(step: Step, place: str, repeats: Repeats, weight: int, *, in_loop: bool) -> list[Part]:
    """The parts, in order. An action stays as it was written, even when the agent repeats itself."""

    def condensed(text: bytes) -> bytes:
        return tidy(repeats.fold(text, place))

    def body(text: bytes) -> Part:
        # A long text gets more room than a short one, though less than in proportion.
        return Part(text, Rank.BODY, weight * isqrt(len(text)))

    text = step.content.encode(errors="replace").strip()
    if step.kind == "agent":
        parts, done = [], 0
        for start, end, rank in _essentials(text, calls=bool(step.tool_calls), in_loop=in_loop):
            if start > done:
                parts.append(body(condensed(text[done:start])))
            if end > done:
                parts.append(Part(text[max(start, done) : end], rank))
                done = end
        if done < len(text):
            parts.append(body(condensed(text[done:])))
    else:
        # A short first line, such as an exit code, says how the step went, though it may be a repeat.
        first = text.find(b"\n", 0, LINE // 2) + 1
        text = text[:first] + condensed(text[first:] + b"\n")
        news = longest_fresh(text)
        parts = []
        for stretch in (text[:news], text[news:]) if news > LINE else (text,):
            end = line_end(stretch, 0, LINE)
            rest = Part(stretch[end:], Rank.RULES) if step.kind == "system" else body(stretch[end:])
            parts += [Part(stretch[:end], Rank.OPENING), rest]
    for call in step.tool_calls:
        text = f"\ncall {call.name}({call.arguments})".encode(errors="replace")
        end = line_end(text, 0, _LONGEST_ACTION)
        parts.append(Part(text[:end], Rank.ACTION))
        for start in later_arguments(text, end) if in_loop else ():
            parts.append(body(text[end:start]))
            start, end = max(start, end), line_end(text, start, LINE // 2)
            parts.append(Part(text[start:end], Rank.ACTION))
        parts.append(body(text[end:]))
    return [part for part in parts if part.text]


def _essentials(text: bytes, *, calls: bool, in_loop: bool) -> list[tuple[int, int, Rank]]:
    """An agent's opening, marked action and conclusion. Where nothing marks the action, it is at an end."""
    if len(text) <= LINE:
        return [(0, len(text), Rank.OPENING if calls else Rank.ACTION)]
    opening = line_end(text, 0, LINE)
    if calls:
        return [(0, opening, Rank.OPENING)]
    conclusion = line_start(text, len(text) - LINE, len(text) - LINE // 2)
    start = _action_start(text)
    if start is None and in_loop and (found := find_action(text, _LONGEST_ACTION)):
        # The form may mislead, so the conclusion still counts as an action.
        start, end = found
        return [
            (0, min(opening, start), Rank.OPENING),
            (start, end, Rank.ACTION),
            (max(conclusion, end), len(text), Rank.ACTION),
        ]
    if start is None:
        return [(0, opening, Rank.ACTION), (conclusion, len(text), Rank.ACTION)]
    end = line_end(text, start, _LONGEST_ACTION)
    if in_loop:
        end = action_end(text, start, end)
    return [
        (0, min(opening, start), Rank.OPENING),
        (start, end, Rank.ACTION),
        (max(conclusion, end), len(text), Rank.OPENING),
    ]


def _action_start(text: bytes) -> int | None:
    """Where the last marked action begins, or else the first block of code."""
    marks = _ACTION_MARKS.find_matches_as_indexes(text.lower())
    start = marks[-1][1] if marks else text.find(_CODE)
    return None if start < 0 else line_start(text, max(0, start - 12), start)


def line_start(text: bytes, earliest: int, latest: int) -> int:
    """The first place in this range where a line or sentence starts, or else a word."""
    if earliest <= 0:
        return 0
    found = _BREAK.search(text, earliest, latest)
    return found.end() if found else text.find(b" ", earliest, latest) + 1 or _whole_character(text, earliest)


def line_end(text: bytes, start: int, most: int) -> int:
    """The last place within `most` bytes of `start` where a line or sentence ends, or else a word."""
    end = start + most
    if end >= len(text):
        return len(text)
    earliest = end - min(most // 3, LINE)
    found = max(text.rfind(b"\n", earliest, end), text.rfind(b". ", earliest, end))
    return found + 1 or text.rfind(b" ", earliest, end) + 1 or _whole_character(text, end)


def _whole_character(text: bytes, place: int) -> int:
    while place and 0x80 <= text[place] < 0xC0:  # a continuation byte of UTF-8
        place -= 1
    return place

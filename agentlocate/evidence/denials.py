"""Statements that say the opposite of a tool's result."""

import re
from collections.abc import Iterator

from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.values import anchors
from agentlocate.evidence.words import stem, stems

_FLAG = re.compile(r"""\b(\w{3,30})["']?[:=] ?(true|false)\b""", re.IGNORECASE)
_NONE_OF = re.compile(r"\b[Nn]o ([a-z]{3,20})\b(?: ([a-z]{3,20})\b)?")
_STATEMENT = re.compile(r"[^.!?\n]++[.!?]?")
_HEDGE = re.compile(r"\b(?:no|not|non|never|cannot|out of|if|whether|check\w*|false|unfortunately)\b|n't|\?")
_SHORT = 1000  # characters; a longer result says too many things


def find(flow: Flow) -> Iterator[Sign]:
    """Finds "it is refundable" after `"refundable": false`, and "no fee" after "a fee of 15%"."""
    false: dict[str, tuple[int, str]] = {}
    present: dict[str, tuple[int, str]] = {}
    for step, passage in zip(flow.steps, flow.passages, strict=True):
        if step.kind == "tool" and len(passage.text) < _SHORT:
            false = _false_flags(passage)
            present.update(_quantities(passage))
        elif step.kind == "agent":
            for statement in _STATEMENT.findall(step.content[:_SHORT]):
                lower = statement.lower()
                denied = [stem(word) for match in _NONE_OF.findall(statement) for word in match]
                clashes = [present[word] for word in denied if word in present]
                if not _HEDGE.search(lower):
                    clashes += [false[word] for word in sorted(stems(lower)) if word in false]
                for source, wording in clashes[:1]:
                    yield Sign(
                        passage.step,
                        "contradiction",
                        0.8,
                        f"It says {quote(statement)}, but step {source} has {quote(wording)}.",
                        (source,),
                        f"Go by what step {source} returned.",
                    )


def _false_flags(result: Passage) -> dict[str, tuple[int, str]]:
    """A flag that is true for some record of the result says nothing about the one that is meant."""
    flags = [(name, state.lower()) for name, state in _FLAG.findall(result.text)]
    return {
        word: (result.step, f"{name}: false")
        for name, _ in flags
        if (name, "true") not in flags and len(meaning := stems(name)) == 1
        for word in meaning
    }


def _quantities(result: Passage) -> dict[str, tuple[int, str]]:
    return {
        word: (
            result.step,
            result.text[result.text.rfind(" ", 0, max(0, value.start - 15)) + 1 : value.end + 30],
        )
        for value in result.values
        if value.kind == "number" and value.amount
        for word in anchors(result.text, value)
    }

"""Requirements of the user's that no agent takes up."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.words import stems

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSE = re.compile(r"[,;] (?:and |but |then )?| (?:and|but|then) (?:then )?")
_REQUIREMENT = re.compile(
    r"\b(?:must|only|never|without|except|exclud\w+|avoid|not?|don't|at (?:least|most)|under|make sure|ensure"
    r"|ha(?:s|ve) to|needs? to|should|keep|requir\w+|leave out|skip|ignor\w+)\b",
    re.IGNORECASE,
)
_MAX_CLAUSES = 40


class Clause(NamedTuple):
    """A part of a request. `own` holds the stems that tell it from the other parts."""

    passage: Passage
    sentence: str
    text: str
    own: set[str]

    @property
    def binding(self) -> bool:
        """Whether it restricts how the task may be done."""
        return bool(_REQUIREMENT.search(self.text))


def clauses(flow: Flow) -> Iterator[Clause]:
    """The parts of what the user asked for."""
    for passage in flow.requests[:_MAX_CLAUSES]:
        sentences = _SENTENCE.split(passage.text[:4000])
        parts = [(sentence, part) for sentence in sentences for part in _CLAUSE.split(sentence)][
            :_MAX_CLAUSES
        ]
        meanings = [stems(part) for _, part in parts]
        for index, (sentence, part) in enumerate(parts):
            rest = set().union(*meanings[:index], *meanings[index + 1 :])
            if own := meanings[index] - rest - stems(" ".join(_REQUIREMENT.findall(part))):
                yield Clause(passage, sentence, part.strip(" .!?"), own)


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the step that passes on the rest of the request without the requirement."""
    quoting = flow.briefings | flow.observations
    turns = [flow.passages[step] for step in flow.turns if step not in quoting]
    for clause in islice(filter(lambda clause: clause.binding, clauses(flow)), _MAX_CLAUSES):
        later = [turn for turn in turns if turn.step > clause.passage.step]
        mentions = [turn.step for turn in later if 2 * len(turn.stems & clause.own) >= len(clause.own)]
        if any(flow.steps[step].tool_calls for step in mentions) or len(mentions) > 1:
            continue
        # One mention may be a plan, after which the requirement can still be lost in a hand-off.
        later = [turn for turn in later[:-1] if turn.step > max(mentions, default=-1)]
        near, whole = stems(clause.sentence) - clause.own, clause.passage.stems - clause.own
        overlap = {turn.step: 2 * len(turn.stems & near) + len(turn.stems & whole) for turn in later}
        if (most := max(overlap.values(), default=0)) < 2:
            continue
        step = next(step for step, shared in overlap.items() if shared >= 0.7 * most)
        weight = (0.25 if mentions else 0.8) * (1.0 if clause.passage is flow.task else 0.3)
        yield Sign(
            step,
            "dropped-instruction",
            weight * (1.0 if flow.callers else 0.3),
            f"It takes up the request but leaves out {quote(clause.text)} from {clause.passage.place}, "
            "and no later step brings that back.",
            (*clause.passage.cited, *mentions),
            f"Pass on {quote(clause.text)} with the rest of the request, and check the result against it.",
        )

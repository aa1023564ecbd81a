"""Requirements of the user's that the agents drop or defy."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from agentlocate.evidence.flow import Flow, Passage
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.tools import acts
from agentlocate.evidence.words import stems

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSE = re.compile(r"[,;] (?:and |but |then )?| (?:and|but|then) (?:then )?")
_REQUIREMENT = re.compile(
    r"\b(?:must|only|never(?! \w+ed\b)|without|except|exclud\w+|avoid|no|(?:do|may) not|don't"
    r"|at (?:least|most)|under \W?\d+|make sure|ensure|ha(?:s|ve) to|needs? to|should|keep|requir\w+"
    r"|leave out|skip|ignor\w+)\b",
    re.IGNORECASE,
)
_BAN = re.compile(r"\b(?:(?:do|must|may|should) not|don't|never(?! \w+ed\b))\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:no|not|never|without|false)\b|n't|exclud|skip|keep")
_QUALIFIED = re.compile(r"\b(?:an?|some) ([a-z-]{3,30}) ([a-z]{3,30})")
_REMARK = re.compile(r".{0,20}\b(?:I|[Ww]e) (?:don't|do not|never|have no|only) (?!want|need|like)")
_MAX_CLAUSES, _MAX_STEMS = 40, 6


class Clause(NamedTuple):
    """A part of a request. `own` holds the stems that tell it from the other parts."""

    passage: Passage
    sentence: str
    text: str
    own: set[str]

    @property
    def binding(self) -> bool:
        """Whether it restricts how the task may be done. A long clause describes a role more often."""
        remark = self.sentence.endswith("?") or _REMARK.match(self.text)
        return len(self.own) <= _MAX_STEMS and not remark and bool(_REQUIREMENT.search(self.text))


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
    """Stated requirements, bans, and single words such as the "vegan" of "a vegan restaurant"."""
    quoting = flow.briefings | flow.observations
    turns = [flow.passages[step] for step in flow.turns if step not in quoting]
    parts = list(islice(clauses(flow), 5 * _MAX_CLAUSES))
    binding = [clause for clause in parts if clause.binding][:_MAX_CLAUSES]
    yield from _requirements(flow, turns, binding)
    yield from _bans(flow, turns, [clause for clause in binding if _BAN.search(clause.text)])
    yield from _qualifiers(flow, turns, [clause for clause in parts if clause.passage is flow.task])


def _bans(flow: Flow, turns: list[Passage], bans: list[Clause]) -> Iterator[Sign]:
    actions = [turn for turn in turns if acts(flow.steps[turn.step]) and not _NEGATION.search(turn.text)]
    for ban, action in product(bans, actions):
        if action.step > ban.passage.step and 2 * len(action.stems & ban.own) >= len(ban.own):
            yield Sign(
                action.step,
                "broken-limit",
                0.8,
                f"It seems to do what {ban.passage.place} rules out: {quote(ban.text)}.",
                ban.passage.cited,
                f"Check each action against {quote(ban.text)} before taking it.",
            )


def _qualifiers(flow: Flow, turns: list[Passage], parts: list[Clause]) -> Iterator[Sign]:
    used = set().union(*(turn.stems for turn in turns), *(flow.passages[step].stems for step in flow.callers))
    for clause in parts:
        for match in _QUALIFIED.finditer(clause.text):
            qualifier, rest = stems(match[1]), stems(clause.text[match.end(1) :])
            if not qualifier or qualifier & used or len(rest) < 2 or not stems(match[2]):
                continue
            if turn := next((turn for turn in turns[:-1] if rest <= turn.stems), None):
                yield _dropped(turn.step, 0.4, match[1], clause.passage)


def _dropped(step: int, weight: float, wording: str, request: Passage, *evidence: int) -> Sign:
    return Sign(
        step,
        "dropped-instruction",
        weight,
        f"It takes up the request but leaves out {quote(wording)} from {request.place}, "
        "and no later step brings that back.",
        (*request.cited, *evidence),
        f"Pass on {quote(wording)} with the rest of the request, and check the result against it.",
    )


def _requirements(flow: Flow, turns: list[Passage], binding: list[Clause]) -> Iterator[Sign]:
    """Blames the step that passes on, or carries out, the rest of the request without the requirement."""
    # Without tool calls there is no telling a requirement that was dropped from one that was met in silence.
    certainty = 1.0 if any(step.tool_calls for step in flow.steps) else 0.3
    # Many requirements in one message are a prompt's boilerplate, most of which never comes up.
    crowd = Counter(clause.passage.step for clause in binding)
    for clause in binding:
        later = [turn for turn in turns if turn.step > clause.passage.step]
        mentions = [turn.step for turn in later if 2 * len(turn.stems & clause.own) >= len(clause.own)]
        if any(flow.steps[step].tool_calls for step in mentions):
            continue
        # The last step only reports.
        later = [turn for turn in later[:-1] if turn.step > max(mentions, default=-1)]
        step = _first_action(flow, later, clause) if mentions else _restatement(flow, later, clause)
        if step is not None:
            weight = certainty * (0.8 if clause.passage is flow.task else 0.25)
            weight *= min(1.0, 3 / crowd[clause.passage.step])
            yield _dropped(step, weight, clause.text, clause.passage, *mentions[-1:])


def _first_action(flow: Flow, turns: list[Passage], clause: Clause) -> int | None:
    """For choice the action that the requirement is about: `create_index` for "the index must be unique"."""
    about = stems(clause.sentence)
    actions = [turn.step for turn in turns if acts(flow.steps[turn.step])]
    named = [
        step for step in actions if any(stems(call.name) & about for call in flow.steps[step].tool_calls)
    ]
    return next(iter(named + actions), None)


def _restatement(flow: Flow, turns: list[Passage], clause: Clause) -> int | None:
    """The first step that has much of what stood around the requirement."""
    near, whole = stems(clause.sentence) - clause.own, clause.passage.stems - clause.own
    action = _first_action(flow, turns, clause)
    overlap = {
        turn.step: 2 * len(turn.stems & near) + len(turn.stems & whole) + 2 * (turn.step == action)
        for turn in turns
    }
    enough = max(2, 0.6 * max(overlap.values(), default=0))
    return next((step for step, shared in overlap.items() if shared >= enough), None)

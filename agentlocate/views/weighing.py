"""How much each passage is likely to matter to the case."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from agentlocate.model import Step, Trace
from agentlocate.views.passages import Passage

_WORD = re.compile(r"\d[\d.:/-]*\d|\w{4,}")
_TROUBLE = re.compile(
    r"error|exception|traceback|fail|invalid|not found|denied|unable|cannot|could not|timed? ?out"
    r"|assum|simulat|hypothetic|placeholder|final answer"
)
# A step's passages lose half their weight once it has shown this many characters, so that every step gets a say.
_FAIR_SHARE = 160


def weigh(trace: Trace, steps: Mapping[int, list[Passage]], focus: Collection[int]) -> None:
    """Set each passage's weight. `steps` holds the steps on view, in order."""
    words = {
        index: [set() if p.repeat else set(_WORD.findall(p.text.lower())) for p in passages]
        for index, passages in steps.items()
    }
    vocabularies = {index: set().union(*sets) for index, sets in words.items()}
    spread = Counter(word for vocabulary in vocabularies.values() for word in vocabulary)
    # The last step in which someone other than a word's first author takes it up.
    authors: dict[str, str] = {}
    taken_up: dict[str, int] = {}
    for index, vocabulary in vocabularies.items():
        step = trace.steps[index]
        for word in vocabulary:
            if authors.setdefault(word, step.agent) != step.agent and step.kind != "tool":
                taken_up[word] = index
    asked = set(_WORD.findall((trace.task or "").lower()))
    known = set(asked)
    for index, passages in steps.items():
        for position, (passage, own) in enumerate(zip(passages, words[index], strict=True)):
            fresh = own - known
            used = [word for word in own if taken_up.get(word, -1) > index and word not in asked]
            reuse = sum(
                (3 if word[0].isdigit() else 1) / spread[word]
                for word in used
                if word in fresh or word[0].isdigit()
            )
            passage.weight = (
                0.15
                + 0.6 * len(fresh) / (len(own) + 3)
                + min(2.0, reuse)
                + 0.6 * len(own & asked) / (len(own) + 3)
                + 0.8 * bool(_TROUBLE.search(passage.text.lower()))
                + 3.0 * (position == 0)
                + 0.6 * (position == 1 or position == len(passages) - 1)
                + 3.0 * passage.text.startswith("\ncall ")
            )
        known |= vocabularies[index]
        _share_out(passages, _importance(trace.steps[index], index == len(trace.steps) - 1, index in focus))


def _importance(step: Step, last: bool, in_focus: bool) -> float:
    if in_focus:
        return 40
    if step.kind == "system":
        return 150  # the rules: any line of them may be the one that was broken
    if last or step.kind == "user" or step.tool_calls:
        return 6
    return 3 if step.error else 1


def _share_out(passages: list[Passage], importance: float) -> None:
    shown = 0
    for passage in sorted(passages, key=lambda passage: -passage.weight):
        passage.weight *= importance / (1 + shown / _FAIR_SHARE)
        shown += len(passage.text)

"""Steps that say themselves that they make something up."""

from collections.abc import Iterator

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from agentlocate.evidence.finding import RuleFinding, quote
from agentlocate.evidence.index import IndexedRun

_INVENTS, _ASSUMES = 0.5, 0.3
_STAND_INS = ("simulated", "synthetic", "sample", "mock", "dummy", "fake", "example", "made-up")
_SUBJECTS = ("i", "we", "ll", "will", "let s", "let us", "can", "just")
# As the index spells them: in lower case, and with a space for an apostrophe.
_PHRASES = {
    **{f"{subject} {verb}": _ASSUMES for subject in _SUBJECTS for verb in ("assume", "simulate")},
    **dict.fromkeys(("assuming", "the assumption", "presumably"), _ASSUMES),
    **{f"{stand_in} {what}": _INVENTS for stand_in in _STAND_INS for what in ("data", "value", "result")},
    **dict.fromkeys(("hypothetical", "placeholder", "from memory", "general knowledge"), _INVENTS),
    **dict.fromkeys(
        ("my own knowledge", "best guess", "educated guess", "ll guess", "i will guess"), _INVENTS
    ),
}
_LONGEST_WORDS = {phrase: max(phrase.split(), key=len).encode() for phrase in _PHRASES}


def find(run: IndexedRun) -> Iterator[RuleFinding]:
    """Words that the task itself uses do not count."""
    task = (run.trace.task or "").lower()
    # Few phrases have their longest word anywhere in a run, and only those are searched for.
    likely = [phrase for phrase, word in _LONGEST_WORDS.items() if word in run.last and phrase not in task]
    if not likely:
        return
    phrases = BytesAhoCorasick([f" {phrase}".encode() for phrase in likely], MatchKind.LeftmostLongest)
    for step in run.own_words:
        text, flat, _, _ = run.new[step]
        for number, start, _ in phrases.find_matches_as_indexes(flat)[:1]:
            start = text.rfind(" ", max(0, start - 5), start) + 1 or start  # "we'll" begins before its "ll"
            yield RuleFinding(
                step,
                "guess",
                _PHRASES[likely[number]],
                f"It goes on without the facts: {quote(text[start : start + 200])}.",
                (),
                "Get the real data, or report that it is missing.",
            )

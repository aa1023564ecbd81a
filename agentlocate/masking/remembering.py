"""Remembers what the rules found in a trace, since each is masked for the judges and again for output."""

from collections.abc import Sequence

from agentlocate.masking.finding import Found, find
from agentlocate.masking.walking import strings
from agentlocate.model import Step, Trace

_MOST = 2**16
# By a hash of the texts themselves, so that a trace that is changed afterwards is searched again. A text is
# known here by its place among them, so that none stays in memory.
_found: dict[int, tuple[tuple[int, list[Found]], ...]] = {}


def main_text(trace: Trace) -> tuple[str | None, list[Step], str | None]:
    """What every judge sees of a trace, which is nearly all of its text."""
    return trace.task, trace.steps, trace.feedback


def find_once(texts: Sequence[str]) -> dict[str, list[Found]]:
    """`find`, for the strings of a trace's main text."""
    if (known := _found.get(hash(tuple(texts)))) is not None:
        return {texts[index]: places for index, places in known}
    found = find(texts)
    _remember(texts, found)
    return found


def vouch_for(trace: Trace) -> None:
    """Only for a trace in whose main text these same rules have found nothing before."""
    _remember(strings(main_text(trace)), {})


def _remember(texts: Sequence[str], found: dict[str, list[Found]]) -> None:
    if len(_found) >= _MOST:
        _found.clear()
    _found[hash(tuple(texts))] = tuple([(i, found[text]) for i, text in enumerate(texts) if text in found])

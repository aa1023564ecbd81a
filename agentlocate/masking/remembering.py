"""Remembers what the rules found in a trace, since each is masked for the judges and again for output."""

from collections.abc import Awaitable, Callable, Sequence

from agentlocate.masking.finding import Found, find
from agentlocate.masking.walking import strings
from agentlocate.model import Step, Trace

_MOST = 2**16
# By a hash of the texts themselves, so that a trace that is changed afterwards is searched again. A text is
# known here by its place among them, so that none stays in memory.
_Places = tuple[tuple[int, list[Found]], ...]
_found: dict[int, _Places] = {}


def main_text(trace: Trace) -> tuple[str | None, list[Step], str | None]:
    """What every judge sees of a trace, which is nearly all of its text."""
    return trace.task, trace.steps, trace.feedback


def find_once(texts: Sequence[str]) -> dict[str, list[Found]]:
    """`find`, for the strings of a trace's main text."""
    if (places := _found.get(_key(texts))) is None:
        _remember(texts, places := _search(texts))
    return {texts[index]: found for index, found in places}


async def search_ahead(trace: Trace, compute: Callable[..., Awaitable[_Places]]) -> None:
    """Has `compute` do the slow part of masking a trace, which it may do on another core."""
    if _key(texts := strings(main_text(trace))) not in _found:
        _remember(texts, await compute(_search, texts))


def vouch_for(trace: Trace) -> None:
    """Only for a trace in whose main text these same rules have found nothing before."""
    _remember(strings(main_text(trace)), ())


def _search(texts: Sequence[str]) -> _Places:
    found = find(texts)
    return tuple([(index, found[text]) for index, text in enumerate(texts) if text in found] if found else ())


def _remember(texts: Sequence[str], places: _Places) -> None:
    if len(_found) >= _MOST:
        _found.clear()
    _found[_key(texts)] = places


def _key(texts: Sequence[str]) -> int:
    return hash(tuple(texts))

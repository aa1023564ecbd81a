"""How figures are written, in every format."""

import re

from agentlocate.model import Usage

# Colours, cursor moves, titles and links.
_ESCAPE_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]{0,60}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def percent(share: float) -> str:
    """Whole percents, which never round to certainty."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """The count and its noun, such as "1 trace" or "1,200 traces"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tokens(usage: Usage) -> str:
    """All tokens, marked where they were not counted by the model's server."""
    if not usage.total_tokens and usage.cost_usd is None:
        return "unknown"  # a recorded verdict without its usage
    return f"{'~' if usage.estimated else ''}{usage.total_tokens:,}"


def dollars(usage: Usage) -> str:
    """The cost. One that is unknown is never shown as zero."""
    if usage.cost_usd is None:
        return "unpriced"
    return f"{'~' if usage.estimated else ''}${usage.cost_usd:,.{4 if 0 < usage.cost_usd < 0.1 else 2}f}"


def in_brief(usage: Usage) -> str:
    """Calls, tokens and dollars on one line."""
    parts = [counted(usage.calls, "call"), f"{tokens(usage)} tokens", dollars(usage)]
    return ", ".join(parts if usage.calls or not usage.total_tokens else parts[1:])


def seconds(value: float) -> str:
    """A latency; a dash where none was recorded."""
    if not value:
        return "–"
    return f"{value:,.1f} s" if value >= 1 else f"{max(value * 1000, 1):.0f} ms"


def printable(text: str) -> str:
    """The text without characters that a terminal would act on."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", _ESCAPE_CODE.sub("", text).replace("\r\n", "\n"))


def shortened(text: str, length: int) -> str:
    """The start of the text, on one line."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def storable(text: str) -> str:
    """With `?` for half a surrogate pair, or a file name's stray byte, which JSON and SQLite would refuse."""
    return text.encode(errors="replace").decode()

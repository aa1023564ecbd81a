"""The tags that structure a prompt, and the escaping that keeps a trace from forging them."""

import re
from collections.abc import Iterable

from agentlocate.model import Step

_TAG = re.compile(
    r"[<＜](?=[\s/\u200b-\u200f\u2060]{0,20}(?:step|trace|task|expected|feedback|notes|comparison|about)\b)",
    re.IGNORECASE,
)
_NOT_IN_A_NAME = re.compile(r"[<＜>\s]+")


def fenced(tag: str, text: str = "", sections: Iterable[tuple[str, str]] = ()) -> str:
    """`text` and `sections`, each a title and a text, between <tag> and </tag>.

    All data enters a prompt through here, and every string is escaped, whichever field it came from.
    """
    safe = [(_defuse(title), _defuse(body)) for title, body in [(tag, text), *sections]]
    lines = [f"<{title}>\n{body}" if body else f"<{title}>" for title, body in safe]
    return "\n".join([*lines, f"</{tag}>"])


def step_title(index: int, step: Step) -> str:
    """What stands in the tag that opens a step."""
    name = _NOT_IN_A_NAME.sub(" ", step.agent[:60])
    kind = "" if step.kind in ("agent", name) else f" ({step.kind})"
    return f"step {index} {name}{kind}{' (error)' if step.error else ''}"


def _defuse(text: str) -> str:
    return _TAG.sub("&lt;", text) if "<" in text or "＜" in text else text

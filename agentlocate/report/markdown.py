"""Fills Markdown templates so that text from traces stays text."""

import re

from agentlocate.report.assets import environment
from agentlocate.report.wording import shortened

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def render_markdown(template: str, **context: object) -> str:
    """Templates pass every name, id and reason through the `code` filter."""
    templates = environment()
    templates.filters["code"] = _code
    return templates.get_template(template).render(**context)


def _code(text: str, length: int = 60) -> str:
    """A code span: escapes would not stop GitHub from linking an address or notifying an @name.

    A table's cell ends at a "|" even inside a span, and renderers differ on how backslashes before it
    count, so it gives way to a look-alike.
    """
    line = _CONTROLS.sub("", shortened(text, length)).replace("`", "'").replace("|", "¦").strip()
    return f"`{line}`" if line else ""

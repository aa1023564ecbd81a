"""Terminal output in which users' and models' text stays text."""

import re
import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """The text without credentials, or characters that a terminal would act on."""
    from agentlocate.masking import mask

    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", mask(text).replace("\r\n", "\n"))


def line(text: str, width: int = 200) -> str:
    """`plain`, on one line of at most `width` characters."""
    from agentlocate.wording import shortened

    return shortened(plain(text), width)


@cache
def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup or emoji codes in what it prints."""
    from rich.console import Console

    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=None if terminal else 110)


def warn(message: str) -> None:
    """Tell the user something, on standard error."""
    print(plain(message), file=sys.stderr)

"""The errors that users see. Each message says where, what, and what to do next."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class AgentLocateError(Exception):
    """A problem that the user can fix; the command prints it without a traceback."""


class InputError(AgentLocateError):
    """A file or value that cannot be used."""


class StoreError(AgentLocateError):
    """The store cannot be used. It stops the run, since further replies would be paid for and lost."""


def describe(error: "ValidationError") -> str:
    """The first problem in plain words, without echoing the value, which may be huge or secret."""
    first = error.errors(include_input=False)[0]
    where = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f'"{where}" is missing'
    if first["type"] == "extra_forbidden":
        return f'"{where}" is not a known setting'
    message = first["msg"].removeprefix("Value error, ")
    return f'"{where}": {message}' if where else message

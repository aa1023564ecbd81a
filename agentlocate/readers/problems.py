"""Formats index into what their exporter always writes. This is what becomes of anything else."""

from agentlocate.errors import InputError

UNEXPECTED = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


def unreadable(what: str, error: Exception) -> InputError:
    """The cause in the user's terms. The value is left out, since it may be huge or secret."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else "a field has an unexpected value"
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
    problem = InputError(f"{what}: {cause}. See docs/traces.md, or give --format if it is another format.")
    problem.__cause__ = error
    return problem

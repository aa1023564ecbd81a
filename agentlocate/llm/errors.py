"""The ways in which a call fails, by what should happen next."""

from agentlocate.errors import AgentLocateError


class CallError(AgentLocateError):
    """This request failed, and trying it again will not help."""

    retries = 0  # made before giving up


class Transient(CallError):
    """Worth another try, after `retry_after` seconds if the server said so."""

    def __init__(self, message: str, *, retry_after: float | None = None, throttled: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled


class Fatal(CallError):
    """No request to this endpoint can succeed until the user changes something."""


class ContextOverflow(CallError):
    """The prompt is longer than the model's context window."""


class Unsupported(CallError):
    """The server refuses an optional request field, which can be left out."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Unreadable(CallError):
    """The reply arrived, but holds no usable answer."""


class Deferred(CallError):
    """The request was not sent: it is over budget, or waits for a batch."""

"""What a judge is allowed to see of a trace."""

from collections.abc import Sequence

from agentlocate.masking import mask_trace
from agentlocate.model import Trace


def blind(trace: Trace, *, show_expected: bool = False, secrets: Sequence[str] = ()) -> Trace:
    """A copy without the label, without the expected answer unless asked, and with credentials masked."""
    expected = trace.expected if show_expected else None
    return mask_trace(trace.model_copy(update={"label": None, "expected": expected}), secrets)

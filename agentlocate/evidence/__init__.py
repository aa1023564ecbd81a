"""What a trace itself shows about its failure, found without a model.

Each rule is one module with a `find(flow)` function. All of them take time in proportion to the trace's size.
"""

from collections import defaultdict

from agentlocate.evidence import (
    choices,
    denials,
    endings,
    errors,
    guesses,
    instructions,
    loops,
    sums,
    units,
    unsupported,
)
from agentlocate.evidence.flow import Flow
from agentlocate.evidence.sign import Sign
from agentlocate.model import Trace

__all__ = ["Flow", "Sign", "findings", "links", "signs"]

_RULES = (unsupported, denials, units, sums, choices, errors, loops, instructions, guesses, endings)
# Each further sign of one kind counts this much less: the first fault usually causes the later ones.
_REPEAT = 0.5
_FAINT = 0.04


def links(trace: Trace) -> list[tuple[int, ...]]:
    """For each step, the earlier steps where its values first appeared."""
    return Flow(trace).links()


def findings(trace: Trace) -> list[Sign]:
    """The signs of a fault in a trace, strongest first."""
    return signs(Flow(trace))


def signs(flow: Flow) -> list[Sign]:
    """`findings`, for a flow that is already built. A step has at most one sign of each kind."""
    found = [sign for rule in _RULES for sign in rule.find(flow) if sign.weight >= _FAINT]
    strongest = {(sign.step, sign.kind): sign for sign in sorted(found, key=lambda sign: sign.weight)}
    earlier: defaultdict[str, float] = defaultdict(float)
    weighed = []
    for _, sign in sorted(strongest.items()):
        weighed.append(sign._replace(weight=sign.weight * _REPEAT ** (earlier[sign.kind] / sign.weight)))
        earlier[sign.kind] += sign.weight
    return sorted((sign for sign in weighed if sign.weight >= _FAINT), key=lambda sign: -sign.weight)

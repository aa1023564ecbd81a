"""Runs that end before all that was asked for is done."""

import re
from collections.abc import Iterator

from agentlocate.evidence.flow import Flow
from agentlocate.evidence.instructions import clauses
from agentlocate.evidence.sign import Sign, quote
from agentlocate.evidence.tools import changes_something
from agentlocate.evidence.words import stems

_VERB = re.compile(r"(?:(?:please|also|then|can you|could you) )*+([a-z]*)")


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the last agent's step if the task asks for an action, and no call looks like that action."""
    calls = [call.name for step in flow.steps for call in step.tool_calls]
    if not calls or not flow.turns:
        return
    actions = list(filter(changes_something, calls))
    done = stems(" ".join(set(actions)))
    asked = [
        clause.text for clause in clauses(flow) if clause.passage is flow.task and _asks_to_act(clause.text)
    ]
    if left := [request for request in asked if not stems(request) & done]:
        yield Sign(
            flow.turns[-1],
            "unfinished",
            # With as many actions as requests, one of them may well be this one under another name.
            (0.9 if actions else 0.5) if len(actions) < len(asked) else 0.12,
            f"The run ends here, and no tool call has dealt with {quote(left[-1])} from the task.",
            (),
            "Check each part of the task against what was done before finishing.",
        )


def _asks_to_act(clause: str) -> bool:
    verb = _VERB.match(clause.lower())
    return bool(verb and changes_something(verb[1]))

"""Runs that end before all that was asked for is done."""

from collections.abc import Iterator

from agentlocate.evidence.flow import Flow
from agentlocate.evidence.instructions import clauses
from agentlocate.evidence.sign import Sign, quote


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the last agent's step if tools did the first part of the task, and none touched a later part."""
    actions = [flow.passages[step].stems for step in flow.turns if flow.steps[step].tool_calls]
    if not actions:
        return
    done = set().union(*actions, *(flow.passages[step].stems for step in flow.callers))
    parts = [clause for clause in clauses(flow) if clause.passage is flow.task and not clause.binding]
    left = [
        clause for clause in parts[1:] if len(clause.own) > 1 and 3 * len(clause.own & done) < len(clause.own)
    ]
    if left:
        yield Sign(
            flow.turns[-1],
            "unfinished",
            0.45 if left[-1] is parts[-1] else 0.15,
            f"The run ends here, and no tool call has dealt with {quote(left[-1].text)} from the task.",
            (),
            "Check each part of the task against what was done before finishing.",
        )

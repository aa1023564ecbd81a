"""Steps that say themselves that they make something up."""

import re
from collections.abc import Iterator

from agentlocate.evidence.flow import Flow
from agentlocate.evidence.sign import Sign, quote

_GUESS = re.compile(
    r"\b(?:(?P<invented>hypothetical|placeholder|from memory|(?:general|my own) knowledge"
    r"|(?:simulated|synthetic|sample|mock|dummy|fake|example|made-up) (?:data|value|result)"
    r"|(?:best|educated|i'll|i will) guess)"
    r"|(?:i|we|i'll|we'll|will|let's|let us|can) (?:just )?(?:assume|simulate)"
    r"|assuming|the assumption|presumably)"
)


def find(flow: Flow) -> Iterator[Sign]:
    """Words that the task itself uses do not count."""
    asked = {match[0] for match in _GUESS.finditer(flow.task.text.lower())}
    for step in flow.turns:
        if step in flow.briefings or step in flow.observations:
            continue
        text = flow.passages[step].text
        if (match := _GUESS.search(text.lower())) and match[0] not in asked:
            yield Sign(
                step,
                "guess",
                0.5 if match["invented"] else 0.3,
                f"It goes on without the facts: {quote(text[match.start() : match.start() + 200])}.",
                (),
                "Get the real data, or report that it is missing.",
            )

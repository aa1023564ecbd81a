"""The same action with the same result, over and over."""

from collections import defaultdict
from collections.abc import Iterator

from agentlocate.evidence.flow import Flow
from agentlocate.evidence.sign import Sign


def find(flow: Flow) -> Iterator[Sign]:
    """Blames the first repeat, where the agent had seen the result and could have changed course."""
    results: defaultdict[int, list[str]] = defaultdict(list)
    for result, caller in flow.callers.items():
        results[caller].append(flow.steps[result].content)
    rounds: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    last_try = {}
    for index in flow.turns:
        step = flow.steps[index]
        action = repr(step.tool_calls) if step.tool_calls else step.content.strip()
        if len(action) >= 25:  # short turns such as "Go ahead." repeat in any run
            rounds[step.agent, action, *results[index]].append(index)
            last_try[step.agent, action] = index
    for (agent, action, *answers), steps in rounds.items():
        if len(steps) < 3 or last_try[agent, action] != steps[-1]:  # or else the result changed in the end
            continue
        share = (steps[-1] - steps[0] + 2) / len(flow.steps)
        yield Sign(
            steps[1],
            "loop",
            min(1.0, 2 * share) * (2.0 if answers else 1.0 if 4 * len(steps) > steps[-1] - steps[0] else 0.1),
            f"It repeats step {steps[0]}, and {len(steps)} such tries get no further.",
            (steps[0], *steps[2:6]),
            "Change approach, or stop and report, once an action has given the same result twice.",
        )

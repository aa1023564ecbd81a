"""Builds the attribution of one case."""

from typing import Any

from agentlocate.fusion.consensus import consensus
from agentlocate.model import Attribution, Case, RankedAgent, RankedStep

REVIEW_BELOW = 0.4


def fuse(case: Case, calibration: Any = None) -> Attribution:
    """Rank every step and agent of a trace from its verdicts."""
    trace = case.trace
    result = Attribution(
        trace=trace.id,
        system=trace.system,
        failure_assumed=trace.outcome != "failed",
        synthetic=trace.synthetic,
        verdicts=list(case.verdicts),
        usage=case.usage,
        spent=case.spent,
    )
    if all(verdict.error is not None for verdict in case.verdicts):
        result.error = "; ".join(f"{v.judge}: {v.error}" for v in case.verdicts) or "no judge gave a verdict"
        result.needs_review = True
        return result
    probabilities = consensus(case)
    agents: dict[str, float] = {}
    for index in sorted(range(len(probabilities)), key=probabilities.__getitem__, reverse=True):
        step, probability = trace.steps[index], probabilities[index]
        result.ranking.append(
            RankedStep(step=index, agent=step.agent, probability=probability, source=step.source)
        )
        agents[step.agent] = agents.get(step.agent, 0.0) + probability
    result.agents = [
        RankedAgent(agent=agent, probability=agents[agent])
        for agent in sorted(agents, key=agents.__getitem__, reverse=True)
    ]
    result.needs_review = result.top.probability < REVIEW_BELOW
    return result

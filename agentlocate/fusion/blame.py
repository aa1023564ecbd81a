"""Reads any form of verdict as shares of the blame."""

from agentlocate.model import Verdict

# The share of each step that a judge named. What is missing from 1 is the judge's doubt.
Blame = dict[int, float]

UNSTATED_CONFIDENCE = 0.6
# A pick says something even at confidence 0, or the judge would have abstained.
LEAST_CONFIDENCE = 0.01


def blame(verdict: Verdict, steps: int) -> Blame:
    """Positive shares that sum to at most 1; empty if the judge failed, abstained or named no real step."""
    if verdict.error is not None:
        return {}
    if verdict.scores:
        shares = {step: score for step, score in verdict.scores.items() if score > 0 and step < steps}
        total = sum(shares.values())
        return {step: share / total for step, share in shares.items()} if total > 1 else shares
    if verdict.step is None or verdict.step >= steps:
        return {}
    stated = UNSTATED_CONFIDENCE if verdict.confidence is None else verdict.confidence
    return {verdict.step: max(stated, LEAST_CONFIDENCE)}

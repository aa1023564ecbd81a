"""The record that fleet figures and reports are made from."""

from typing import NamedTuple

from agentlocate.model import Attribution, Trace


class Attributed(NamedTuple):
    """A trace and its attribution."""

    trace: Trace
    attribution: Attribution

    @property
    def reason(self) -> str:
        """Why the top step is blamed, in the words of the judge that is surest of it; empty if none said."""
        if not self.attribution.ranking:
            return ""
        step = self.attribution.top.step
        reasons = [
            (verdict.scores.get(step, float(verdict.step == step)), finding.reason)
            for verdict in self.attribution.verdicts
            if (finding := verdict.finding(step)) and finding.reason
        ]
        return max(reasons, key=lambda scored: scored[0])[1] if reasons else ""

"""A judge of your own, in a pool with the built-in one. Run it with: python examples/custom_judge.py"""

from pathlib import Path

from agentlocate import Context, Finding, HeuristicJudge, Locator, Trace, Usage, Verdict, load_traces


class RefundJudge:
    """Knows one thing about this system: the policy agent sets the amount of every refund."""

    name = "refunds"
    fingerprint = "refunds-1"  # change it whenever the rule changes

    async def judge(self, trace: Trace, context: Context) -> Verdict:
        verdict = Verdict(trace=trace.id, judge=self.name, usage=Usage.free())  # with no scores, it abstains
        for index, step in enumerate(trace.steps):
            if step.agent == "policy" and "refund" in step.content and "$" in step.content:
                verdict.scores = {index: 0.7}
                verdict.findings = (Finding(step=index, reason="The amount is set here."),)
                break
        return verdict


locator = Locator([HeuristicJudge(), RefundJudge()])
for result in locator.attribute(load_traces(Path(__file__).parent / "failures")):
    picks = {verdict.judge: verdict.pick for verdict in result.verdicts}
    print(f"{result.trace}: step {result.top.step}, {result.top.probability:.0%}, from {picks}")

"""Builds the attribution of one case."""

from agentlocate.fusion.belief import Belief, Calibrated
from agentlocate.fusion.blame import blame
from agentlocate.masking import has_secrets, masked
from agentlocate.model import Attribution, Case, RankedStep, Trace

# A result needs review when its top step is below WEAK, or within CLOSE of the next.
WEAK = 0.35
CLOSE = 0.1


def fuse(case: Case, calibration: Calibrated | None = None) -> Attribution:
    """Rank every step and agent of a trace from its verdicts."""
    result, trace = _fused(case, calibration), case.trace
    if not (trace.feedback or has_secrets(trace)):
        return result
    # Once apart from its trace, a result no longer shows that a word in its feedback is a password.
    # Names and ids stay as they are, since labels and annotations are filed under them.
    said = result.feedback, result.reason, result.fix, [verdict.findings for verdict in result.verdicts]
    result.feedback, result.reason, result.fix, findings = masked(said, beside=trace)
    result.verdicts = [
        verdict if safe is verdict.findings else verdict.model_copy(update={"findings": safe})
        for verdict, safe in zip(result.verdicts, findings, strict=True)
    ]
    return result


def _fused(case: Case, calibration: Calibrated | None) -> Attribution:
    trace = case.trace
    result = Attribution(
        trace=trace.id,
        system=trace.system,
        group=trace.group,
        feedback=trace.feedback,
        no_fault=0.0 if trace.outcome == "failed" else None,
        departure=trace.departure,
        incomplete=trace.incomplete,
        failure_assumed=trace.outcome != "failed",
        synthetic=trace.synthetic,
        verdicts=list(case.verdicts),
        usage=case.usage,
        spent=case.spent,
    )
    if all(verdict.error is not None for verdict in case.verdicts):
        failures = [f'judge "{verdict.judge}": {verdict.error}' for verdict in case.verdicts]
        result.error = "; ".join(failures) or case.why_unjudged
        result.needs_review = True
        return result
    belief = calibration.believe(case) if calibration else Belief.uncalibrated(case)
    result = result.ranked(_ranking(trace, belief), trace)
    result.calibrated, result.no_fault = belief.calibrated, belief.no_fault
    if belief.step_set:
        result.step_set, result.coverage = belief.step_set, belief.coverage
        result.step_range = (min(belief.step_set), max(belief.step_set))
    doubt = _reason_to_review(case, result)
    result.needs_review = doubt is not None
    notes = *belief.notes, *_stray_steps(case), trace.missing, doubt and f"Needs review: {doubt}."
    result.notes = [note for note in notes if note]
    return result


def _ranking(trace: Trace, belief: Belief) -> list[RankedStep]:
    probabilities, intervals, steps = belief.probabilities, belief.intervals, trace.steps
    return [
        RankedStep(
            step=index,
            agent=steps[index].agent,
            probability=probabilities[index],
            interval=intervals[index] if intervals else None,
            source=steps[index].source,
            fault=belief.faults[index] if belief.faults else None,
        )
        for index in sorted(range(len(steps)), key=probabilities.__getitem__, reverse=True)
    ]


def _reason_to_review(case: Case, result: Attribution) -> str | None:
    if result.no_fault is not None and WEAK < result.no_fault < 1 - WEAK:
        return "it is unclear whether anything went wrong"
    if result.looks_fine:
        return None
    ranking = result.ranking
    answers = [blame(verdict, len(ranking)) for verdict in case.verdicts if verdict.error is None]
    if not any(answers):
        return "no judge blamed any step"
    if 2 * sum(map(bool, answers)) < len(answers):
        return "most judges blamed no step"
    if ranking[0].probability < WEAK:
        return "no single step explains the failure well"
    if len(ranking) > 1 and ranking[0].probability - ranking[1].probability < CLOSE:
        return f"steps {ranking[0].step} and {ranking[1].step} are about equally likely"
    return None


def _stray_steps(case: Case) -> list[str]:
    last = len(case.trace.steps) - 1
    return [
        f'Judge "{verdict.judge}" named step {named}, but the last step is {last}; that was ignored.'
        for verdict in case.verdicts
        if (named := max(verdict.scores | verdict.faults, default=verdict.step or 0)) > last
    ]

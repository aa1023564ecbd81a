"""The answer for one trace."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, computed_field

from agentlocate.errors import AgentLocateError
from agentlocate.model.departure import Departure
from agentlocate.model.finding import Finding
from agentlocate.model.replay import Replay
from agentlocate.model.trace import Trace
from agentlocate.model.usage import Usage
from agentlocate.model.verdict import Verdict

if TYPE_CHECKING:
    from agentlocate.display import Display


def no_fault_leads(no_fault: Any, top: Any) -> Any:
    """Whether "no fault" beats the top step, whose probability is given a fault. For numbers or arrays."""
    return no_fault > (1 - no_fault) * top


class RankedStep(BaseModel):
    """The probability that a step caused the failure, with a credible interval where one is known."""

    step: int
    agent: str
    probability: float
    interval: tuple[float, float] | None = None
    source: str | None = None
    fault: float | None = None  # that the step is wrong at all, decisive or not; None if no judge says


class RankedAgent(BaseModel):
    """The probability that an agent caused the failure."""

    agent: str
    probability: float


class Attribution(BaseModel):
    """Every step and agent, most probable first. If no judge answered there is an `error` and no ranking."""

    trace: str
    system: str | None = None
    group: str | None = None
    feedback: str | None = None  # why the run counts as failed
    # That no step is at fault: 0 for a run known to have failed, None if nothing speaks to it.
    no_fault: float | None = None
    # Of the top step.
    reason: str | None = None
    fix: str | None = None
    kind: str | None = None
    tool: str | None = None  # that it misread, calls, or has just heard from
    departure: Departure | None = None
    replay: Replay | None = None
    calibrated: bool = False
    step_set: list[int] | None = None
    step_range: tuple[int, int] | None = None
    coverage: float | None = None
    ranking: list[RankedStep] = Field(default_factory=list)
    agents: list[RankedAgent] = Field(default_factory=list)
    needs_review: bool = False
    failure_assumed: bool = False
    incomplete: bool = False  # the run was still going when it was recorded
    synthetic: bool = False
    notes: list[str] = Field(default_factory=list)
    error: str | None = None
    verdicts: list[Verdict] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage.free)
    spent: Usage = Field(default_factory=Usage.free)

    @property
    def top(self) -> RankedStep:
        """The most probable step."""
        if not self.ranking:
            raise AgentLocateError(f"{self.trace} was not attributed: {self.error}")
        return self.ranking[0]

    @property
    def looks_fine(self) -> bool:
        """Whether the run more likely than not has no fault, so that nobody is to be blamed for it."""
        return self.no_fault is not None and self.no_fault > 0.5

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_error(self) -> int | None:
        """The single most probable answer, which `evaluate` scores: a step, or None for "no fault"."""
        if not self.ranking or no_fault_leads(self.no_fault or 0.0, self.top.probability):
            return None
        return self.top.step

    def ranked(self, ranking: list[RankedStep], trace: Trace) -> Self:
        """A copy with this ranking, and the agents' shares and top step's explanation that go with it."""
        totals: dict[str, float] = {}
        for step in ranking:
            totals[step.agent] = totals.get(step.agent, 0.0) + step.probability
        order = sorted(totals, key=totals.__getitem__, reverse=True)
        agents = [RankedAgent(agent=agent, probability=min(totals[agent], 1.0)) for agent in order]
        findings = [finding for _, finding in self.findings(ranking[0].step)]
        explanation = {
            field: next(filter(None, (getattr(finding, field) for finding in findings)), None)
            for field in ("reason", "fix", "kind")
        }
        # What was misread need not be the latest result.
        cited = [step for found in findings if found.kind == "misread-result" for step in found.evidence]
        tool = trace.tool_at(ranking[0].step, cited if explanation["kind"] == "misread-result" else ())
        return self.model_copy(update={"ranking": ranking, "agents": agents, "tool": tool, **explanation})

    def findings(self, step: int) -> list[tuple[str, Finding]]:
        """Each judge's finding on a step, with the judge's name. Surest first, and guesses last."""

        def sureness(verdict: Verdict) -> float:
            score = verdict.scores.get(step, verdict.faults.get(step, float(verdict.step == step)))
            return verdict.weight * score

        ranked = sorted(self.verdicts, key=sureness, reverse=True)
        found = [(verdict.judge, finding) for verdict in ranked if (finding := verdict.finding(step))]
        return sorted(found, key=lambda named: named[1].guess)

    def row(self) -> dict[str, Any]:
        """The answer as plain values, for a table: `pandas.DataFrame(result.row() for result in results)`."""
        top = self.ranking[0].model_dump() if self.ranking and not self.looks_fine else {}
        own = "no_fault kind tool reason fix feedback calibrated needs_review error"
        return {
            **{name: getattr(self, name) for name in ("trace", "system", "group")},
            **{name: top.get(name) for name in ("agent", "step", "probability", "source")},
            **{name: getattr(self, name) for name in own.split()},
            "reruns": self.replay.reruns if self.replay else 0,
            "confirmed": bool(self.replay and self.replay.confirmed),
            **{name: getattr(self.usage, name) for name in ("total_tokens", "cost_usd", "latency_s")},
        }

    def __str__(self) -> str:
        return self._display().text()

    def __repr__(self) -> str:
        shown = self._display()
        return f"<Attribution {shown.name}: {shown.headline}>"

    def _repr_html_(self) -> str:
        return self._display().html()

    def _display(self) -> "Display":
        from agentlocate.display import Display

        return Display.of(self)

"""What an evaluation reports."""

from typing import Literal

from pydantic import BaseModel

from agentlocate.evaluation.bootstrap import Estimate

Kind = Literal["ablation", "aggregator", "baseline", "judge"]


class Bin(BaseModel):
    """The traces whose top step had about the same stated probability."""

    traces: float
    stated: float
    accuracy: Estimate


class Selective(BaseModel):
    """Step accuracy when only this share of the traces, the surest, is answered."""

    answered: float
    accuracy: Estimate


class AgentScore(BaseModel):
    """How well one agent's failures are found. A ratio with nothing to divide by is None."""

    agent: str
    labelled: int
    precision: Estimate | None
    recall: Estimate | None


class Metrics(BaseModel):
    """All matches are exact, and an unanswered trace is wrong."""

    traces: int
    unanswered: int
    step_accuracy: Estimate
    agent_accuracy: Estimate
    joint_accuracy: Estimate
    top_k: dict[int, Estimate]
    mrr: Estimate
    step_error: Estimate | None  # the mean distance from the labelled step, over answered traces
    within: dict[int, Estimate]
    log_loss: Estimate
    brier: Estimate
    stated: Estimate  # the mean probability of the top step
    calibration_error: Estimate
    # Over the traces that got a step set, and those that went unanswered; None if none got one.
    set_coverage: Estimate | None
    set_size: Estimate | None
    range_coverage: Estimate | None
    range_size: Estimate | None
    reliability: list[Bin]
    selective: list[Selective]
    agents: list[AgentScore]


class Rival(BaseModel):
    """Another way to answer. A lead is the paired difference in favour of the method under evaluation."""

    name: str
    kind: Kind
    answered: float
    step_accuracy: Estimate
    agent_accuracy: Estimate
    top_3: Estimate
    log_loss: Estimate | None  # None for a rule that states no probabilities
    step_lead: Estimate
    agent_lead: Estimate
    log_loss_lead: Estimate | None


class Section(BaseModel):
    """The figures of one system or, where that is None, of all together."""

    system: str | None
    metrics: Metrics
    rivals: list[Rival]

    def rival(self, name: str) -> Rival:
        """The rival of that name."""
        return {rival.name: rival for rival in reversed(self.rivals)}[name]


class Evaluation(BaseModel):
    """Figures cross-validated by task, as the mean of `repeats` different splits."""

    method: str
    folds: int
    repeats: int
    tasks: int
    coverage: float
    synthetic: bool
    notes: list[str]
    pooled: Section
    systems: list[Section]

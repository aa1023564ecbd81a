"""The typed records that every other part exchanges."""

from agentlocate.model.attribution import Attribution, RankedAgent, RankedStep
from agentlocate.model.label import Label
from agentlocate.model.trace import Step, StepKind, ToolCall, Trace
from agentlocate.model.usage import Usage
from agentlocate.model.verdict import Case, Finding, Verdict

__all__ = [
    "Attribution",
    "Case",
    "Finding",
    "Label",
    "RankedAgent",
    "RankedStep",
    "Step",
    "StepKind",
    "ToolCall",
    "Trace",
    "Usage",
    "Verdict",
]

"""Find the agent and step that made an LLM multi-agent run fail."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentlocate.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `--help` and small jobs import only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'agentlocate' has no attribute '{name}'")
    return getattr(import_module(f"agentlocate.{_HOMES[name]}"), name)


_HOMES = {
    name: module
    for module, names in {
        "calibration": "Calibration calibrate",
        "errors": "AgentLocateError InputError",
        "evaluation": "evaluate",
        "judges.heuristic": "HeuristicJudge",
        "judges.llm": "LLMJudge",
        "judges.protocol": "Context Judge",
        "llm.budget": "Budget",
        "locator": "Locator",
        "model": "Attribution Case Finding Label Step ToolCall Trace Usage Verdict",
        "fusion": "fuse",
        "pool": "Member Pool",
        "readers": "load_labels load_traces load_verdicts to_traces",
    }.items()
    for name in names.split()
}

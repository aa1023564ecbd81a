"""Measures a pool on labelled traces, out of sample and beside the trivial baselines."""

from agentlocate.evaluation.bootstrap import Estimate
from agentlocate.evaluation.crossval import evaluate
from agentlocate.evaluation.results import Evaluation

__all__ = ["Estimate", "Evaluation", "evaluate"]

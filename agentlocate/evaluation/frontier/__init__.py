"""What each part of a pool costs and gains, from verdicts that are already paid for."""

from agentlocate.evaluation.frontier.results import Point, Tradeoff
from agentlocate.evaluation.frontier.study import tradeoff

__all__ = ["Point", "Tradeoff", "tradeoff"]

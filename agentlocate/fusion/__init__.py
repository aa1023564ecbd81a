"""Turns the verdicts on a trace into probabilities over its steps. Importing this loads no numpy."""

from agentlocate.fusion.attribution import fuse

__all__ = ["fuse"]

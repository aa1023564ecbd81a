"""The same engine over shards of traces on a Ray cluster, which schedules and restarts the workers."""

from agentlocate.cluster.driver import judge_on_ray

__all__ = ["judge_on_ray"]

"""Which judges are asked, and when."""

from agentlocate.pool.config import load_pool, pool_of_models, pool_of_verdicts
from agentlocate.pool.members import Member, Pool

__all__ = ["Member", "Pool", "load_pool", "pool_of_models", "pool_of_verdicts"]

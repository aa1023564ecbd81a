"""Which agents are to blame across many runs? Run it with: python examples/bulk_attribution.py"""

from collections import defaultdict
from pathlib import Path

from agentlocate import Locator, load_traces
from agentlocate.inject import inject

# For your own runs, use load_traces("runs/"), which reads them as they are needed.
failures = inject(load_traces(Path(__file__).parent / "good" / "customer-support.jsonl"), seed=0)

blame: defaultdict[str, float] = defaultdict(float)
for result in Locator().attribute(failures):  # or Locator.from_config("pool.toml")
    for ranked in result.agents:
        blame[ranked.agent] += ranked.probability

print(f"Share of the blame for {len(failures)} synthetic failures:")
for agent in sorted(blame, key=blame.__getitem__, reverse=True)[:3]:
    print(f"  {agent:8} {blame[agent] / len(failures):.0%}")

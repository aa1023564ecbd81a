"""`python -m agentlocate`."""

from agentlocate.cli import main

main()

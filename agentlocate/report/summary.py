"""The Markdown report, short enough for a pull request's comment or a job's summary."""

from collections.abc import Sequence

from agentlocate.fleet.attributed import Attributed
from agentlocate.fleet.summary import summarise
from agentlocate.report.markdown import render_markdown
from agentlocate.report.view import row


def markdown_report(results: Sequence[Attributed]) -> str:
    """The fleet's figures and the first traces."""
    return render_markdown("report.md", summary=summarise(results), rows=[row(result) for result in results])

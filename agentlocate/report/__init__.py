"""Shows attributions to people: one offline HTML page, a Markdown summary, or CSV."""

from agentlocate.report.formats import write_report

__all__ = ["write_report"]

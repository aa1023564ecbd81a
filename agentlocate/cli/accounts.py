"""Tokens and dollars, for people."""

from typing import TYPE_CHECKING

from agentlocate.cli.console import console, line, warn
from agentlocate.wording import counted, dollars, in_brief

if TYPE_CHECKING:
    from rich.table import Table

    from agentlocate.engine.planning import Plan
    from agentlocate.engine.summary import RunSummary


def print_summary(summary: "RunSummary", *, by_judge: bool) -> None:
    """What the run did and spent, on standard error."""
    usage, spent = summary.usage, summary.spent
    if by_judge and usage.total_tokens and len(summary.judges) > 1:
        console(stderr=True).print(_by_judge(summary))
    parts = [f"{counted(summary.traces - summary.unanswered, 'trace')} judged in {summary.seconds:.1f} s"]
    if summary.unanswered:
        parts.append(f"{summary.unanswered:,} without any verdict")
    if summary.skipped:
        parts.append(f"{counted(summary.skipped, 'successful run')} skipped (see --list-skipped)")
    text = f"{', '.join(parts)}."
    if spent.calls or not spent.lost_attempts:
        text += f" This command spent {in_brief(spent) if spent.calls else 'nothing'}."
    if usage.total_tokens != spent.total_tokens:
        text += f" The verdicts originally took {in_brief(usage)}."
    if spent.lost_attempts:
        text += f" {counted(spent.lost_attempts, 'attempt')} got no reply, and may have been billed."
    for note in summary.notes:
        warn(note)
    warn(text)


def print_plan(plan: "Plan") -> None:
    """The table of a dry run."""
    table = _table(["Judge", "Model", "Destination"], ["Calls", "Input", "Output", "Cost"])
    rows = [(planned.judge, planned.model, planned.destination, planned.usage) for planned in plan.judges]
    for *names, usage in [*rows, ("Total", "", "", plan.usage)]:
        counts = [usage.calls, usage.input_tokens, usage.output_tokens]
        table.add_row(*map(line, names), *(f"{count:,}" for count in counts), dollars(usage))
    for name in plan.uncounted:
        table.add_row(line(name), "not counted", "its own")
    console().print(table)
    print(
        f"Dry run: nothing was sent. {counted(plan.traces, 'trace')} to judge, "
        f"{plan.skipped:,} successful skipped, "
        f"{counted(plan.stored_calls, 'call')} already stored.\n"
        "Tokens and dollars are estimates, without reasoning tokens; later stages are counted in full."
    )
    if plan.reruns is not None:
        print(f"Up to {counted(plan.reruns, 'rerun')} of your system; none was made.")
    for note in plan.notes:
        warn(note)


def _by_judge(summary: "RunSummary") -> "Table":
    usages = [judge.usage for judge in summary.judges.values()]
    counts = {
        "Failed": [judge.failures for judge in summary.judges.values()],
        "Calls": [usage.calls for usage in usages],
        "Retries": [usage.retries for usage in usages],
        "Lost": [usage.lost_attempts for usage in usages],
        "Input": [usage.input_tokens for usage in usages],
        "Cached": [usage.cached_tokens for usage in usages],
        "Output": [usage.output_tokens for usage in usages],
        "Reasoning": [usage.reasoning_tokens for usage in usages],
    }
    shown = {title: column for title, column in counts.items() if any(column)}
    table = _table(["Judge"], [*shown, "Cost", "s each"])
    for row, (name, judge) in enumerate(summary.judges.items()):
        cells = [f"{column[row]:,}" for column in shown.values()]
        table.add_row(
            line(name), *cells, dollars(judge.usage), f"{judge.usage.latency_s / judge.verdicts:.1f}"
        )
    return table


def _table(names: list[str], numbers: list[str]) -> "Table":
    from rich.table import Table

    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for name in names:
        table.add_column(name, overflow="fold", min_width=8)
    for name in numbers:
        table.add_column(name, justify="right", no_wrap=True)
    return table

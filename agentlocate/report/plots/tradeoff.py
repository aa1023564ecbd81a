"""The chart of accuracy against cost."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from agentlocate.evaluation.tradeoff import Point, Tradeoff
from agentlocate.report.plots.style import COLOURS, GREY, chart, literal

LEGEND_COLUMNS = 80
LABEL_INCHES = (0.36, 0.14)  # the room that a point's number takes


def frontier(result: Tradeoff) -> Figure:
    """The pools that were cross-validated, their frontier, and the choice; with 95% intervals."""
    figure, axes = chart(
        "Accuracy against cost", f"Mean {result.unit} per trace", "Right step", synthetic=result.synthetic
    )

    def costs(points: Sequence[Point]) -> list[float]:
        return [point.cost.of(result.by) or 0.0 for point in points]

    x, accuracy = costs(result.frontier), [point.step_accuracy for point in result.frontier]
    y, everywhere = [each.value for each in accuracy], x + costs(result.dominated)
    line = "best for its cost, in hindsight"
    axes.step([*x, max(everywhere)], [*y, y[-1]], where="post", color=COLOURS[0], linewidth=1, label=line)
    axes.vlines(x, [each.low for each in accuracy], [each.high for each in accuracy], COLOURS[0], alpha=0.4)
    for number, point in enumerate(result.frontier, 1):
        place = x[number - 1], y[number - 1]
        name = textwrap.fill(f"{number}  {literal(point.name, 2 * LEGEND_COLUMNS)}", LEGEND_COLUMNS)
        axes.plot(*place, "o", color=COLOURS[0], markersize=4, label=name, zorder=4)
    if result.dominated:
        beaten = [point.step_accuracy.value for point in result.dominated]
        axes.plot(costs(result.dominated), beaten, ".", color=GREY, alpha=0.6, label="other pools")
    if result.budget is not None and result.budget <= max(everywhere):
        axes.axvline(result.budget, linestyle="--", linewidth=1, color=GREY, label="budget")
    nested = result.choice.step_accuracy
    axes.errorbar(
        costs([result.choice.pool]),
        [nested.value],
        yerr=[[max(nested.value - nested.low, 0)], [max(nested.high - nested.value, 0)]],
        fmt="D",
        capsize=3,
        color=COLOURS[1],
        label="the chosen pool, with the choice held out too",
    )
    _scale(axes, everywhere)
    legend = figure.legend(loc="outside lower left", frameon=False, fontsize=8)
    figure.set_figheight(3.8 + 0.16 * sum(len(text.get_text().splitlines()) for text in legend.get_texts()))
    _number(axes, list(zip(x, y, strict=True)))
    return figure


def _number(axes: Axes, places: list[tuple[float, float]]) -> None:
    """Numbers the points. Those too close for a label each share one, such as "2-4"."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    inches = axes.transData.transform(places) / axes.figure.dpi
    groups: list[list[int]] = []
    for index, place in enumerate(inches):
        if groups and (abs(place - inches[groups[-1][0]]) < LABEL_INCHES).all():
            groups[-1].append(index)
        else:
            groups.append([index])
    for first, *others in groups:
        text = f"{first + 1}-{others[-1] + 1}" if others else str(first + 1)
        axes.annotate(text, places[first], (-5, 3), textcoords="offset points", ha="right", fontsize=8)


def _scale(axes: Axes, costs: list[float]) -> None:
    """The whole pool can cost many times more than any pool worth having."""
    if max(costs) > 4 * min(costs) > 0:
        axes.set_xscale("log")
        span = max(costs) / min(costs)
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if span < 50 else (1, 3) if span < 500 else (1,))
        )
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif not max(costs):
        axes.set_xticks([0])
    else:
        axes.locator_params("x", nbins=5)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

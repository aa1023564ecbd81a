"""The part of the page that needs labels: the evaluation and its plots."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentlocate.errors import InputError
from agentlocate.fleet.attributed import Attributed
from agentlocate.model import Case

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from agentlocate.evaluation import Evaluation

LEAST_LABELS = 20  # with fewer, every interval spans most of the scale


@dataclass(frozen=True, slots=True)
class Plot:
    """A picture as a data URL, and what it shows."""

    source: str
    description: str


@dataclass(frozen=True, slots=True)
class Accuracy:
    """Without an evaluation, `notes` says what one needs."""

    evaluation: "Evaluation | None"
    plots: list[Plot]
    notes: list[str]


def accuracy(results: Sequence[Attributed]) -> Accuracy:
    """Cross-validate the pool on the labelled traces. The heavy imports wait until there are enough."""
    cases = [Case(trace, attribution.verdicts) for trace, attribution in results if trace.label]
    if len(cases) < LEAST_LABELS:
        return Accuracy(None, [], [f"This needs {LEAST_LABELS} labelled traces, and has {len(cases)}."])

    from agentlocate import plots
    from agentlocate.evaluation import evaluate

    try:
        evaluation = evaluate(cases)
    except InputError as error:
        return Accuracy(None, [], [str(error)])
    pictures = [
        _plot(plots.reliability(evaluation), "How often the top step is right, by its stated probability"),
        _plot(
            plots.risk_coverage(evaluation), "How often it is wrong when only the surest traces are answered"
        ),
    ]
    return Accuracy(evaluation, pictures, evaluation.notes)


def _plot(figure: "Figure", description: str) -> Plot:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return Plot(f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}", description)

"""Learns each judge's reliability from agreement alone, by expectation-maximisation.

A judge knows the culprit with probability r[j], and otherwise guesses:

    P(step s) ∝ prod_j (r[j] blame[j, s] + (1 - r[j]) / steps) ** share[j]

Judges that share a bias look reliable to it, so its probabilities are not calibrated.
"""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from agentlocate.fusion.aggregator import Aggregator
from agentlocate.fusion.layout import Floats, Layout
from agentlocate.fusion.panel import Panel
from agentlocate.fusion.table import Table

ROUNDS = 25
# Each judge starts as if it had known the culprit in half of this many cases.
PRIOR_CASES = 10


class Agreement(Aggregator, frozen=True):
    """Needs three independent judges to tell which of them is the better."""

    method: Literal["em"] = "em"
    panel: Panel = Panel()
    reliabilities: list[float] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        self.panel.check(self.reliabilities)
        return self

    def fit(self, table: Table) -> Self:
        panel, layout = Panel.of(table, labelled=False), table.layout
        opinions, spoke = _opinions(table.blame, layout), layout.sum(table.blame) > 0
        reliabilities = np.full(len(table.judges), 0.5)
        for _ in range(ROUNDS):
            likelihoods = _likelihoods(opinions, reliabilities, layout)
            posterior = layout.softmax(np.log(likelihoods) @ panel.shares)
            knew = layout.sum(posterior[:, None] * reliabilities * opinions / likelihoods)
            reliabilities = ((knew * spoke).sum(axis=0) + PRIOR_CASES / 2) / (spoke.sum(axis=0) + PRIOR_CASES)
        return self.model_copy(update={"panel": panel, "reliabilities": reliabilities.tolist()})

    def predict(self, table: Table) -> Floats:
        opinions = _opinions(self.panel.votes(table).blame, table.layout)
        likelihoods = _likelihoods(opinions, np.array(self.reliabilities), table.layout)
        return table.layout.softmax(np.log(likelihoods) @ self.panel.shares)


def _opinions(blame: Floats, layout: Layout) -> Floats:
    return blame + (1 - layout.sum(blame))[layout.trace] * layout.uniform[:, None]


def _likelihoods(opinions: Floats, reliabilities: Floats, layout: Layout) -> Floats:
    return reliabilities * opinions + (1 - reliabilities) * layout.uniform[:, None]

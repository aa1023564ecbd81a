"""Replays stored verdicts as a smaller pool or a cascade would have gathered them."""

from functools import cache, lru_cache
from itertools import count
from math import floor, isnan, nan
from typing import NamedTuple

import numpy as np

from agentlocate.evaluation.tradeoff.results import Cost, Measure, PlacedJudge
from agentlocate.fusion.consensus import suspects
from agentlocate.fusion.layout import Bools, Floats
from agentlocate.fusion.table import Table
from agentlocate.model import Verdict

MEASURES: tuple[Measure, ...] = ("tokens", "usd", "latency", "judges")
# A judge with verdicts on fewer of the traces would look cheaper and worse than it is.
LEAST_PRESENT = 0.9
# Certainties this close may differ by rounding alone, so no threshold falls between them.
GAP = 1e-5
# A view keeps its consensus, which is slow to work out. The views kept hold at most this many judges in all.
MOST_KEPT = 128


class Place(NamedTuple):
    """A member of a pool, by name."""

    stage: int
    judge: str
    ask_below: float | None = None


Lineup = tuple[Place, ...]  # sorted


class Simulator:
    """Reads no label, so what it says of all the cases may be used in any fold."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.view = lru_cache(max(MOST_KEPT // len(table.judges), 1))(self._view)
        self.certainty = cache(self._certainty)
        self._columns = {judge.name: column for column, judge in enumerate(table.judges)}
        self._present = np.zeros(table.answered.shape, dtype=bool)
        self._prices = np.zeros((len(MEASURES), *table.answered.shape))
        for index, case in enumerate(table.cases):
            for verdict in case.verdicts:
                self._present[index, self._columns[verdict.judge]] = True
                self._prices[:, index, self._columns[verdict.judge]] = _prices(verdict)
        self.whole = self._whole()

    def asked(self, lineup: Lineup, place: Place) -> Bools:
        """The cases on which the engine would ask a member."""
        if place.ask_below is None:
            return np.ones(len(self.table), dtype=bool)
        return self.certainty(before(lineup, place.stage)) < place.ask_below

    def threshold(self, earlier: Lineup, share: float) -> float | None:
        """The `ask_below` that passes on at most this share of the cases; None if that leaves none."""
        certainty = self.certainty(earlier)
        return _just_below(np.sort(certainty)[floor(share * len(certainty))], certainty)

    def placed(self, lineup: Lineup) -> list[PlacedJudge]:
        """The members as they are reported."""
        fair = self.table.measurable
        return [
            PlacedJudge(**place._asdict(), asked=self.asked(lineup, place)[fair].mean()) for place in lineup
        ]

    def cost(self, lineup: Lineup) -> Cost:
        """The cost by every measure."""
        means = {by: self.price(lineup, by) for by in MEASURES}
        return Cost.model_validate({by: None if isnan(mean) else mean for by, mean in means.items()})

    def price(self, lineup: Lineup, by: Measure) -> float:
        """The mean per trace, or NaN if any verdict does not say."""
        prices = self._prices[MEASURES.index(by)]
        together = np.maximum if by == "latency" else np.add
        stages: dict[int, Floats] = {}
        for place in lineup:
            own = np.where(self.asked(lineup, place), prices[:, self._columns[place.judge]], 0)
            stages[place.stage] = together(stages.get(place.stage, 0), own)
        return float(sum(stage[self.table.measurable].mean() for stage in stages.values()))

    def _view(self, lineup: Lineup) -> Table:
        """The cases with the verdicts that this pool gathers."""
        table = self.table.with_judges({place.judge for place in lineup})
        for place in lineup:
            if place.stage:
                table = table.escalating({place.judge}, self.asked(lineup, place))
        return table

    def _certainty(self, lineup: Lineup) -> Floats:
        return np.array([suspects(case)[1] for case in self.view(lineup).cases])

    def _whole(self) -> Lineup:
        """The pool that gave the verdicts, as far as they show it.

        A later judge may have worked from the earlier stages' suspects, so it stays behind exactly those
        stages, and is asked only below the certainty at which it was first passed over.
        """
        whole: Lineup = ()
        for stage in sorted({judge.stage for judge in self.table.judges} | {0}):
            names = [judge.name for judge in self.table.judges if judge.stage == stage]
            places = [place for name in names if (place := self._place(name, stage, whole))]
            whole += tuple(places)
            if not whole or len(places) < len(names):
                break
        return whole

    def _place(self, judge: str, stage: int, earlier: Lineup) -> Place | None:
        column = self._columns[judge]
        present = self._present[:, column]
        if not stage:  # failures cost little, so a broken judge would pass for a cheap one
            works = present.mean() >= LEAST_PRESENT and self.table.answered[:, column].mean() >= 0.5
            return Place(stage, judge) if works else None
        if present.all():
            return Place(stage, judge)
        certainty = self.certainty(earlier)
        limit = _just_below(certainty[~present].min(), certainty)
        return Place(stage, judge, limit) if limit else None


def before(lineup: Lineup, stage: int) -> Lineup:
    """The members of the earlier stages."""
    return tuple(place for place in lineup if place.stage < stage)


def _just_below(limit: float, certainty: Floats) -> float | None:
    """The shortest decimal that parts the certainties under `limit` from the rest."""
    lower = certainty[certainty < limit - GAP]
    if not len(lower):
        return None
    rounded = (floor((limit - GAP / 10) * 10**digits) / 10**digits for digits in count(1))
    return float(next(value for value in rounded if value > lower.max() + GAP / 10))


def _prices(verdict: Verdict) -> tuple[float, float, float, float]:
    """In the order of MEASURES. A 0 in a usage means "not stated", unless the verdict was free or failed."""
    usage = verdict.usage
    if not (usage.total_tokens or usage.calls or usage.cost_usd) and (usage.cost_usd == 0 or verdict.error):
        return 0, 0, usage.latency_s, 0
    usd = nan if usage.cost_usd is None else usage.cost_usd
    return usage.total_tokens or nan, usd, usage.latency_s or nan, 1

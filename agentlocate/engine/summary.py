"""The accounts of a run."""

import time
from typing import Any

from pydantic import BaseModel, Field, PrivateAttr, computed_field, model_validator

from agentlocate.model import Case, Usage, Verdict

_ADDED_AT_ONCE = 256


class JudgeSummary(BaseModel):
    """One judge's part in a run."""

    verdicts: int = 0
    failures: int = 0
    # Pairs of `usage` and `spent`. Adding up many at once is ten times as quick as one by one.
    accounts: list[tuple[Usage, Usage]] = Field(default_factory=list, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _from_totals(cls, data: Any) -> Any:
        """As `model_dump` gives them."""
        return data | {"accounts": [(data["usage"], data["spent"])]} if "usage" in data else data

    @computed_field  # type: ignore[prop-decorator]
    @property
    def usage(self) -> Usage:
        return Usage.total([usage for usage, _ in self.accounts])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spent(self) -> Usage:
        return Usage.total([spent for _, spent in self.accounts])

    def add(self, verdict: Verdict) -> None:
        self.verdicts += 1
        if verdict.error is not None:
            self.failures += 1
        self.accounts.append((verdict.usage, verdict.spent))
        if len(self.accounts) >= _ADDED_AT_ONCE:
            self.accounts = [(self.usage, self.spent)]


class RunSummary(BaseModel):
    """What a run has done so far. `usage` counts stored replies at their original cost; `spent` does not."""

    traces: int = 0
    unanswered: int = 0
    skipped: int = 0  # runs that succeeded
    seconds: float = 0.0
    judges: dict[str, JudgeSummary] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)  # what had to be worked around, such as a refused field
    _began: float = PrivateAttr(default_factory=time.perf_counter)

    @property
    def usage(self) -> Usage:
        return Usage.total(judge.usage for judge in list(self.judges.values()))

    @property
    def spent(self) -> Usage:
        return Usage.total(judge.spent for judge in list(self.judges.values()))

    @property
    def failed(self) -> bool:
        """Whether any trace or verdict is missing."""
        return bool(self.unanswered) or any(judge.failures for judge in self.judges.values())

    def add_case(self, case: Case | None) -> None:
        """Count a finished trace, or with None a successful one. Verdicts are booked as they come."""
        self.seconds = time.perf_counter() - self._began
        if case is None:
            self.skipped += 1
        else:
            self.traces += 1
            self.unanswered += all(verdict.error is not None for verdict in case.verdicts)

    def add_verdict(self, verdict: Verdict) -> None:
        judge = self.judges.get(verdict.judge) or self.judges.setdefault(verdict.judge, JudgeSummary())
        judge.add(verdict)

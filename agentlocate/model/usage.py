"""Token, dollar and time accounts."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Self

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, model_validator


class Usage(BaseModel):
    """What some calls took. Input includes cached tokens, and output includes reasoning tokens."""

    model_config = ConfigDict(allow_inf_nan=False)

    calls: NonNegativeInt = 0
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cached_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt = 0
    reasoning_tokens: NonNegativeInt = 0
    total_tokens: NonNegativeInt = 0
    cost_usd: NonNegativeFloat | None = None  # None: unknown, which is not the same as free
    latency_s: NonNegativeFloat = 0.0
    retries: NonNegativeInt = 0
    lost_attempts: NonNegativeInt = 0  # sent but never answered, so the provider may have billed them
    estimated: bool = False

    @model_validator(mode="after")
    def _fill_total(self) -> Self:
        if not self.total_tokens and (self.input_tokens or self.output_tokens):
            self.total_tokens = self.input_tokens + self.output_tokens
        return self

    @classmethod
    def free(cls) -> Self:
        """No calls, and so a cost that is known to be zero."""
        return cls(cost_usd=0.0)

    @classmethod
    def total(cls, parts: Iterable[Self], *, concurrent: bool = False) -> Self:
        """Add accounts. Parts that ran concurrently took as long as the slowest."""
        parts = list(parts)
        if len(parts) <= 1:
            return parts[0] if parts else cls.free()
        costs, latencies, estimated, *counts = zip(*map(_columns_of, map(vars, parts)), strict=True)
        return cls(
            cost_usd=None if None in costs else sum(costs),
            latency_s=max(latencies) if concurrent else sum(latencies),
            estimated=any(estimated),
            **dict(zip(_COUNTS, map(sum, counts), strict=True)),
        )


_COUNTS = [name for name, field in Usage.model_fields.items() if field.annotation is int]
_columns_of = itemgetter("cost_usd", "latency_s", "estimated", *_COUNTS)

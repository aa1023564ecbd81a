"""Tells agent systems apart, because what labels teach about one does not hold for another."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import hypot, sqrt
from statistics import median
from typing import Self

from pydantic import BaseModel

from agentlocate.model import Trace

# Traces without a system that resemble too few others to form one.
OTHER = "(other)"
LEAST_TRACES = 5
# Every chat has these, so they say nothing about the system.
ROLES = frozenset({"user", "human", "assistant", "ai", "agent", "model", "system", "developer", "tool"})
PLAIN_CHAT = "plain chat"
CAST_SIZE = 50
# How much less like a system than its typical trace, and how far outside its sizes, a trace may be.
LEAST_LIKENESS = 0.6
SIZE_MARGIN = 2


class System(BaseModel):
    """What the traces of one system look like."""

    name: str
    declared: bool
    agents: dict[str, float]  # the share of traces in which each takes part
    typical_likeness: float
    steps: tuple[int, int]
    step_length: tuple[int, int]

    @classmethod
    def of(cls, name: str, traces: Sequence[Trace]) -> Self:
        """The profile of some traces."""
        casts = [_cast(trace) for trace in traces]
        counts = Counter(agent for cast in casts for agent in cast)
        agents = {agent: round(count / len(traces), 3) for agent, count in counts.most_common(CAST_SIZE)}
        steps = [len(trace.steps) for trace in traces]
        lengths = [_step_length(trace) for trace in traces]
        return cls(
            name=name,
            declared=any(trace.system for trace in traces),
            agents=agents,
            typical_likeness=round(median(_likeness(cast, agents) for cast in casts), 3),
            steps=(min(steps), max(steps)),
            step_length=(min(lengths), max(lengths)),
        )

    def resemblance(self, trace: Trace) -> float:
        """How well a trace's agents match; 0 if it cannot be taken for one of this system's."""
        likeness = _likeness(_cast(trace), self.agents)
        alike = (
            likeness >= LEAST_LIKENESS * self.typical_likeness
            and _near(len(trace.steps), self.steps)
            and _near(_step_length(trace), self.step_length)
        )
        return likeness if alike else 0.0


def recognise(trace: Trace, systems: Iterable[System]) -> System | None:
    """The system of the trace's name or, where either has no name, the one that it most resembles."""
    best, most = None, 0.0
    for system in systems:
        if system.name == trace.system:
            return system
        if not (trace.system and system.declared) and (likeness := system.resemblance(trace)) > most:
            best, most = system, likeness
    return best


def system_names(traces: Sequence[Trace]) -> list[str]:
    """Each trace's system. Those that name none are grouped by, and named after, the agents they share."""
    names = [trace.system or OTHER for trace in traces]
    casts = {index: _cast(trace) for index, trace in enumerate(traces) if not trace.system}
    for group in _linked(casts):
        if len(group) >= LEAST_TRACES:
            regulars = Counter(agent for index in group for agent in casts[index]).most_common(2)
            for index in group:
                names[index] = "+".join(agent for agent, _ in regulars)
    return names


def _linked(casts: dict[int, list[str]]) -> Iterable[list[int]]:
    """The groups of traces that a chain of shared agents connects."""
    appearances: dict[str, list[int]] = {}
    for index, cast in casts.items():
        for agent in cast:
            appearances.setdefault(agent, []).append(index)
    reached: set[int] = set()
    for first in casts:
        if first not in reached:
            group = [first]
            reached.add(first)
            for index in group:
                for agent in casts[index]:
                    fresh = [other for other in appearances.pop(agent, []) if other not in reached]
                    reached.update(fresh)
                    group += fresh
            yield sorted(group)


def _cast(trace: Trace) -> list[str]:
    """The distinctive agents, without the numbers that tell instances apart."""
    agents = {step.agent for step in trace.steps}
    names = {re.sub(r"[\W_]*\d+$", "", agent[:100].lower()) for agent in agents}
    return sorted(names - ROLES) or [PLAIN_CHAT]


def _likeness(cast: list[str], agents: dict[str, float]) -> float:
    """The cosine between a trace's agents and a system's."""
    shared = sum(agents.get(agent, 0.0) for agent in cast)
    return shared / (sqrt(len(cast)) * hypot(*agents.values())) if shared else 0.0


def _step_length(trace: Trace) -> int:
    return sum(len(step.text) for step in trace.steps) // len(trace.steps)


def _near(value: int, known: tuple[int, int]) -> bool:
    return known[0] / SIZE_MARGIN <= value <= known[1] * SIZE_MARGIN

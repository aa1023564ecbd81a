"""A value that an agent misreports, or passes wrongly to a tool, and that the rest of the run builds on."""

from collections.abc import Iterator
from random import Random

from agentlocate.evidence.flow import ParsedText, telling
from agentlocate.evidence.tools import acts
from agentlocate.evidence.values import Key, Value
from agentlocate.inject.anchors import MONEY, anchors
from agentlocate.inject.fault import Fault, GoodRun, in_random_order
from agentlocate.inject.misspelling import respell, shift
from agentlocate.model import Step

_MENTIONS_READ = 500_000  # over all attempts, so that a huge run gets fewer


def wrong_values(flow: GoodRun, rng: Random) -> Iterator[Fault]:
    """The slip is in what the agent says."""
    return _faults(flow, rng, in_call=False)


def wrong_arguments(flow: GoodRun, rng: Random) -> Iterator[Fault]:
    """The slip is in a tool call alone."""
    return _faults(flow, rng, in_call=True)


class _Slip:
    """One changed value, and the numbers that were computed from it."""

    def __init__(self, flow: GoodRun, passage: ParsedText, value: Value, by: float) -> None:
        self._flow = flow
        self.value = value
        self.shifts: dict[Key, float] = {value.key: by}
        # A small number is the same value only where it counts the same thing.
        self.counts = None if telling(passage, value) else anchors(passage.text, value)

    def affected(self, text: str) -> Iterator[Value]:
        """The values of a text that change."""
        for value in self._flow.values_in(text):
            if value.key in self.shifts and (value.key != self.value.key or self._is_the_same(text, value)):
                yield value

    def _is_the_same(self, text: str, value: Value) -> bool:
        multiplier = text.startswith((" x ", " × ", " * "), value.end)
        return self.counts is None or multiplier or bool(self.counts & anchors(text, value))

    def touches(self, passage: ParsedText) -> bool:
        return any(self.affected(passage.text))

    def rewrite(self, text: str) -> str:
        parts, position = [], 0
        for value in self.affected(text):
            spelling = respell(value, text[value.start : value.end], self.shifts[value.key])
            parts += [text[position : value.start], spelling]
            position = value.end
        return "".join([*parts, text[position:]])

    def apply(self, step: Step) -> Step:
        calls = tuple(
            call.model_copy(update={"arguments": self.rewrite(call.arguments)}) for call in step.tool_calls
        )
        return step.model_copy(update={"content": self.rewrite(step.content), "tool_calls": calls})


def _faults(flow: GoodRun, rng: Random, *, in_call: bool) -> Iterator[Fault]:
    sites = []
    for step in flow.turns:
        passage = flow.passages[step]
        firsts = {value.key: value for value in reversed(passage.values) if value.kind != "name"}
        said = {value.key for value in flow.values_in(flow.steps[step].content)}
        sites += [(passage, value) for key, value in firsts.items() if (key not in said) == in_call]
    if not sites:
        return
    mentions = 1 + sum(len(passage.values) for passage in flow.passages)
    # Where no call changes anything, a slip must reach the answer: itself, or in a number computed after it.
    answer = flow.passages[flow.turns[-1]]
    last_result = max(
        (flow.first[value.key] for value in answer.values if value.kind == "number"), default=-1
    )
    for passage, value in in_random_order(sites, rng)[: max(10, _MENTIONS_READ // mentions)]:
        by = _lookalike(flow, value, rng) or shift(value, passage.spelling(value), rng)
        if not by:
            continue
        slip = _Slip(flow, passage, value, by)
        may_matter = flow.is_acting or passage.step <= last_result or slip.touches(answer)
        if may_matter and _has_right_answer(flow, passage, slip) and _carry(flow, passage.step, slip):
            steps = list(flow.steps)
            for later in flow.passages[passage.step :]:
                if slip.touches(later):
                    steps[later.step] = slip.apply(steps[later.step])
            right = passage.spelling(value)
            yield Fault(passage.step, steps, f"{respell(value, right, by)} in place of {right}.")


def _lookalike(flow: GoodRun, value: Value, rng: Random) -> float | None:
    """Now and then the wrong number is a real one, from another field of the same result."""
    origin = flow.origin(value)
    if value.kind != "number" or origin < 0 or flow.steps[origin].kind != "tool" or rng.random() < 0.5:
        return None
    others = [
        other.amount - value.amount
        for other in flow.passages[origin].values
        if other.kind == "number"
        and 1.05 < max(ratio := other.amount / (value.amount or 1) or 1, 1 / ratio) < 3
    ]
    return rng.choice(others) if others else None


def _has_right_answer(flow: GoodRun, passage: ParsedText, slip: _Slip) -> bool:
    """A value that the agent was free to choose cannot be wrong: it must be given earlier, or computed."""
    if slip.counts is not None:
        earlier = [flow.task, *flow.passages[: passage.step]]
        return slip.value.amount > 1 and any(slip.touches(source) for source in earlier)
    if flow.origin(slip.value) < passage.step:
        return flow.first[slip.value.key] < passage.step
    return slip.value.kind == "number" and flow.calculations.is_computed(passage.step, slip.value.amount)


def _carry(flow: GoodRun, start: int, slip: _Slip) -> bool:
    """Adds the numbers that follow from the slip. False if the run would notice it, or come to no harm."""
    calculations, harmful = flow.calculations, False
    for step, passage in zip(flow.steps[start:], flow.passages[start:], strict=True):
        caller = flow.caller(passage.step) if passage.step in flow.origins else -1
        informed = step.kind == "agent" or (caller >= start and slip.touches(flow.passages[caller]))
        if not informed and slip.touches(passage):
            return False  # a tool or the user would state the right value again
        for place in calculations.results[passage.step] if informed else ():
            amount = calculations.amounts[place]
            result = None if amount in slip.shifts else calculations.recompute(place, slip.shifts)
            if result is not None:
                if result <= 0:
                    return False
                slip.shifts[amount] = result - amount
        harmful = harmful or (
            acts(step) and any(slip.rewrite(c.arguments) != c.arguments for c in step.tool_calls)
        )
    return harmful or _misleads(flow, slip)


def _misleads(flow: GoodRun, slip: _Slip) -> bool:
    """Whether the answer is wrong in what matters. Where tools did the work: a sum, date or time."""
    answer = flow.passages[flow.turns[-1]]
    wrong = list(slip.affected(answer.text))
    if not flow.is_acting:
        return bool(wrong)
    return any(value.kind in ("date", "time") or MONEY in anchors(answer.text, value) for value in wrong)

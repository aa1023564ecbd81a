"""Turns runs that went well into labelled failures."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from random import Random

from agentlocate.errors import InputError
from agentlocate.inject.dropped_constraint import dropped_constraints
from agentlocate.inject.early_stop import early_stops
from agentlocate.inject.fault import Fault, GoodRun
from agentlocate.inject.tool_errors import ignored_errors, with_harmless_error
from agentlocate.inject.wrong_value import wrong_arguments, wrong_values
from agentlocate.model import Label, Trace

__all__ = ["KINDS", "inject"]

_FAULTS: dict[str, Callable[[GoodRun, Random], Iterator[Fault]]] = {
    "wrong-value": wrong_values,
    "dropped-constraint": dropped_constraints,
    "wrong-argument": wrong_arguments,
    "ignored-error": ignored_errors,
    "early-stop": early_stops,
}
KINDS = tuple(_FAULTS)
_POSTPONED_SHARE = 0.6


def inject(
    traces: Iterable[Trace],
    seed: int = 0,
    per_trace: int = 3,
    kinds: Iterable[str] = KINDS,
    on_skip: Callable[[Trace, str], None] | None = None,
) -> list[Trace]:
    """Up to `per_trace` different failures from each run, sorted by id.

    What a run yields depends only on that run and the settings. `on_skip` is told of each run that yields
    nothing, and why.
    """
    wanted = {kind.strip().lower().replace("_", "-") for kind in kinds}
    if unknown := sorted(wanted - set(KINDS)):
        raise InputError(f'"{unknown[0]}" is not a kind of fault. Choose from {", ".join(KINDS)}.')
    failures: dict[str, Trace] = {}
    for trace in traces:
        failed = trace.outcome == "failed" or trace.label is not None
        made = [] if failed else list(islice(_failures(trace, seed, sorted(wanted)), per_trace))
        failures.update((failure.id, failure) for failure in made)
        if on_skip and not made:
            on_skip(trace, "it is known to have failed" if failed else "no step is eligible for a fault")
    return [failures[name] for name in sorted(failures)]


def _failures(trace: Trace, seed: int, kinds: list[str]) -> Iterator[Trace]:
    """Takes the kinds in turn, so that a run's failures differ as much as they can."""
    flow, key = GoodRun(trace), f"{seed} {trace.digest}"
    rng = Random(key)
    rng.shuffle(kinds)
    pending = {kind: _FAULTS[kind](flow, rng) for kind in kinds}
    seen, postponed = set(), []
    while pending:
        for kind, faults in list(pending.items()):
            fault = next(faults, None)
            if fault is None:
                del pending[kind]
            elif (kind, fault.step) not in seen:
                seen.add((kind, fault.step))
                failure = _labelled(trace, kind, with_harmless_error(fault, rng))
                # Several kinds are often eligible at the last step, which must not become a good guess.
                if fault.step == len(fault.steps) - 1 and rng.random() < _POSTPONED_SHARE:
                    postponed.append(failure)
                else:
                    yield failure
    yield from postponed


def _labelled(source: Trace, kind: str, fault: Fault) -> Trace:
    # A span's id would lead to the unchanged original, and a step without one would stand out.
    steps = [step.model_copy(update={"source": None}) if step.source else step for step in fault.steps]
    label = Label(
        step=fault.step, agent=steps[fault.step].agent, reason=f"{kind}: {fault.reason}", by="inject"
    )
    failure = source.model_copy(
        update={
            "steps": steps,
            "label": label,
            "group": source.split_key,
            "outcome": "failed",
            "synthetic": True,
        }
    )
    failure.id = f"{source.id}~{failure.digest[:8]}"
    return failure

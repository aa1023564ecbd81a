"""Reads a judge's reply: tolerant of wrapping, strict about the answer."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from agentlocate.llm.errors import Unreadable
from agentlocate.llm.types import Reply
from agentlocate.model import KINDS, Finding
from agentlocate.wording import storable

LONGEST_TEXT = 1000
_LONGEST_REPAIR = 20_000  # repairing is slow, and no answer is longer
_MOST_STARTS = 200
_START = re.compile(r"""\{\s*["']?\w+["']?\s*:|\[\s*\{""")
_ANSWER = re.compile(r"""[\s\[{"']*(?:candidates|step|faults|failed)\b""", re.IGNORECASE)
_KEYS = ("candidates", "faults", "step", "failed")
_STEP = re.compile(r"(?:step\s*)?(\d{1,9})(?:\.0)?", re.IGNORECASE)
_YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DECODER = json.JSONDecoder(
    strict=False, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs}
)
_SEPARATORS = re.compile(r"[\s_]+")


class Candidate(NamedTuple):
    """A step that a reply names, and how likely it holds it."""

    probability: float
    finding: Finding


class Answer(NamedTuple):
    """What a model says of a run. `faults` and `failed` are as in `Verdict`."""

    candidates: list[Candidate]
    faults: dict[int, float]
    failed: float | None = None


def _answers(reply: Reply, *keys: str) -> list[dict[str, Any]]:
    """The reply's JSON objects that have the first of `keys` that any has."""
    if reply.finish == "length":
        raise Unreadable(
            "the reply was cut off. Raise the judge's max_tokens, or a cap that is nearly spent."
        )
    if reply.finish == "refusal":
        raise Unreadable(f"the model refused: {reply.text[:200]}")
    # An answer can quote the tag that ends a model's thinking.
    answer = (
        reply.text if reply.text.lstrip().startswith(("{", "```")) else reply.text.split("</think>", 1)[-1]
    )
    objects = list(_objects(answer))
    for key in keys:
        if found := [value for value in objects if key in value]:
            return found
    start = " ".join(reply.text[:200].split())
    raise Unreadable(
        f'the reply holds no complete JSON answer: "{start}"' if start else "the reply was empty"
    )


def read_answer(reply: Reply, steps: int, may_be_fine: bool = False) -> Answer:
    """What a reply says of real steps, with candidates in its order. An answer follows its drafts.

    `may_be_fine` says that the model was told to list no candidate if nothing went wrong.
    """
    objects = _answers(reply, *_KEYS)
    last = objects[-1]
    if may_be_fine and last.get("candidates") == [] and not last.get("faults"):
        last.setdefault("failed", False)
    listed = last.get("candidates", objects if "step" in last else None)
    if isinstance(listed, list):
        listed = [item for item in listed if not _is_placeholder(item)]
    stated, faults = _stated(listed, steps), _stated(last.get("faults"), steps)
    if not faults:  # a bare list of steps calls each of them wrong
        faults = {step: (1.0, {}) for step in _bare_steps(last.get("faults"), steps)}
    failed = _YES_OR_NO.get(str(last.get("failed")).lower(), _number(last.get("failed")))
    # Candidates of which none can be read are a broken answer, and must not pass for "nothing went wrong".
    if not stated and (listed or (not faults and failed is None)):
        raise Unreadable(f"the reply gives no probability for a real step (0 to {steps - 1})")
    return Answer(
        [Candidate(p, _finding(step, item, steps)) for step, (p, item) in stated.items()],
        {step: p for step, (p, _) in sorted(faults.items())},
        None if failed is None else failed / _scale(failed),
    )


def _is_placeholder(item: object) -> bool:
    """Some models say that no step is at fault with a candidate whose step is null or -1."""
    return isinstance(item, dict) and str(item.get("step", "")).lower() in ("none", "-1")


def _bare_steps(items: object, steps: int) -> list[int]:
    listed = items if isinstance(items, list) else []
    return [step for item in listed if (step := _step(item, steps)) is not None]


def _stated(items: object, steps: int) -> dict[int, tuple[float, dict[str, Any]]]:
    """By step, the probability and the whole item. Also reads `{"4": 0.9}` and `[[4, 0.9]]`."""
    stated: dict[int, tuple[float, dict[str, Any]]] = {}
    if isinstance(items, dict) and "step" in items:
        items = [items]
    for item in items.items() if isinstance(items, dict) else items if isinstance(items, list) else []:
        if isinstance(item, list | tuple):
            item = dict(zip(("step", "probability"), item, strict=False))
        if isinstance(item, dict) and (step := _step(item.get("step"), steps)) is not None:
            probability = _number(item.get("probability", item.get("confidence")))
            if probability is not None:
                stated.setdefault(step, (probability, item))
    scale = _scale(max((probability for probability, _ in stated.values()), default=0))
    return {step: (probability / scale, item) for step, (probability, item) in stated.items()}


def _scale(largest: float) -> int:
    """Some models answer in percent. A figure just above 1 is neither that nor a probability."""
    if 1 < largest < 5 or largest > 100:
        raise Unreadable(f"the reply gives {largest:g} as a probability")
    return 100 if largest > 1 else 1


def with_token_confidence(candidates: list[Candidate], reply: Reply) -> list[Candidate]:
    """The first step named gets the probability of its own tokens, and the others share what is left."""
    first, *others = candidates
    tokens = reply.tokens or []
    text = "".join(token.text for token in tokens)
    named = re.compile(rf'(?i)"step"\s*:\s*"?({first.finding.step})\b').search(
        text, text.rfind("</think>") + 1
    )
    if not named:
        return candidates
    ends = list(accumulate(len(token.text) for token in tokens))
    digits = tokens[bisect_right(ends, named.start(1)) : bisect_right(ends, named.end(1) - 1) + 1]
    confidence = math.exp(min(0.0, sum(token.logprob for token in digits)))
    rest = max(1 - first.probability, sum(other.probability for other in others)) or 1
    return [
        first._replace(probability=confidence),
        *(other._replace(probability=other.probability / rest * (1 - confidence)) for other in others),
    ]


def _number(value: object) -> float | None:
    """A number from 0 up, also where it is written as text or as a percentage."""
    if value is None:
        return None
    if not isinstance(value, float):
        text = str(value).strip()
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            return None
    return value if 0 <= value < math.inf else None


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text, with keys in lower case. A bare list of candidates is one too."""
    end = 0
    for match in islice(_START.finditer(text), _MOST_STARTS):
        if match.start() < end:
            continue
        try:
            value, end = _DECODER.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            end = _closed_at(text, match.start())
            if not end:
                # Repair would complete an answer that broke off, and so make up a score.
                if _ANSWER.match(text, match.start()):
                    raise Unreadable("the reply breaks off in the middle of its answer") from None
                continue
            import json_repair

            try:
                value = _DECODER.decode(json_repair.repair_json(text[match.start() : end]))
            except (ValueError, RecursionError):
                continue
        value = _unwrapped(value)
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list) and any(isinstance(item, dict) and "step" in item for item in value):
            yield {"candidates": value}


def _unwrapped(value: Any) -> Any:
    """Some models put the answer under one key of their own, as in `{"result": {"candidates": ...}}`."""
    is_wrapped = isinstance(value, dict) and len(value) == 1 and value.keys().isdisjoint(_KEYS)
    return next(iter(value.values())) if is_wrapped else value


def _closed_at(text: str, start: int) -> int:
    depth = 0
    for bracket in re.finditer(r"[\[\]{}]", text[start : start + _LONGEST_REPAIR]):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return start + bracket.end()
    return 0


def _step(value: object, steps: int) -> int | None:
    if type(value) is int:
        return value if 0 <= value < steps else None
    match = _STEP.fullmatch(str(value).strip())
    return int(match[1]) if match and int(match[1]) < steps else None


def _finding(step: int, item: dict[str, Any], steps: int) -> Finding:
    cited = item.get("evidence")
    kind = _SEPARATORS.sub("-", _text(item.get("kind")).strip().lower())
    return Finding(
        step=step,
        reason=_text(item.get("reason")),
        evidence=tuple(dict.fromkeys(_bare_steps(cited[:20], steps))) if isinstance(cited, list) else (),
        fix=_text(item.get("fix")),
        kind=kind if kind in KINDS else None,
    )


def _text(value: object) -> str:
    # JSON can escape half a surrogate pair, which no output could encode.
    return storable(str(value or "")[:LONGEST_TEXT])

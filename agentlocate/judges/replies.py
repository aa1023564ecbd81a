"""Reads a judge's reply: tolerant of wrapping, strict about the answer."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from agentlocate.judges.prompting import CLAIMS
from agentlocate.llm.errors import Unreadable
from agentlocate.llm.types import Reply
from agentlocate.model import Finding

LONGEST_TEXT = 1000
_LONGEST_REPAIR = 20_000  # repairing is slow, and no answer is longer
_MOST_STARTS = 200
_START = re.compile(r"""\{\s*["']?\w+["']?\s*:|\[\s*\{""")
_ANSWER = re.compile(r"""[\s\[{"']*(?:candidates|step)\b""")
_STEP = re.compile(r"(?:step\s*)?(\d{1,9})(?:\.0)?", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)


class Candidate(NamedTuple):
    """A step that a reply names, and how likely it holds it."""

    probability: float
    finding: Finding


def read_objects(reply: Reply, *keys: str) -> list[dict[str, Any]]:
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


def read_candidates(reply: Reply, steps: int) -> list[Candidate]:
    """The real steps that a reply scores, in its order. An answer follows its drafts and quotations."""
    objects = read_objects(reply, "candidates", "step")
    items = objects[-1].get("candidates", objects)
    stated: dict[int, tuple[float, dict[str, Any]]] = {}
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and (step := _step(item.get("step"), steps)) is not None:
            probability = read_number(item.get("probability", item.get("confidence")))
            if probability is not None:
                stated.setdefault(step, (probability, item))
    if not stated:
        raise Unreadable(f"the reply gives no probability for a real step (0 to {steps - 1})")
    largest = max(probability for probability, _ in stated.values())
    # Some models answer in percent. A figure just above 1 is neither that nor a probability.
    if 1 < largest < 5 or largest > 100:
        raise Unreadable(f"the reply gives {largest:g} as a probability")
    scale = 100 if largest > 1 else 1
    return [Candidate(p / scale, _finding(step, item, steps)) for step, (p, item) in stated.items()]


def with_token_confidence(candidates: list[Candidate], reply: Reply) -> list[Candidate]:
    """The first step named gets the probability of its own tokens, and the others share what is left."""
    first, *others = candidates
    tokens = reply.tokens or []
    text = "".join(token.text for token in tokens)
    named = re.compile(rf'"step"\s*:\s*"?({first.finding.step})\b').search(text, text.rfind("</think>") + 1)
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


def read_number(value: object) -> float | None:
    """A number from 0 up, also where it is written as text or as a percentage."""
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text; a bare list of candidates counts as one."""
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
                value = json_repair.loads(text[match.start() : end])
            except (ValueError, RecursionError):
                continue
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list) and any(isinstance(item, dict) and "step" in item for item in value):
            yield {"candidates": value}


def _closed_at(text: str, start: int) -> int:
    depth = 0
    for bracket in re.finditer(r"[\[\]{}]", text[start : start + _LONGEST_REPAIR]):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return start + bracket.end()
    return 0


def _step(value: object, steps: int) -> int | None:
    match = _STEP.fullmatch(str(value).strip())
    return int(match[1]) if match and int(match[1]) < steps else None


def _finding(step: int, item: dict[str, Any], steps: int) -> Finding:
    cited = item.get("evidence")
    evidence = [_step(value, steps) for value in cited[:20]] if isinstance(cited, list) else []
    claims = [
        f"{claim} {p:g}" for claim in CLAIMS if claim in item and (p := read_number(item[claim])) is not None
    ]
    return Finding(
        step=step,
        reason=_text(item.get("reason")) + (f" ({', '.join(claims)})" if claims else ""),
        evidence=tuple(dict.fromkeys(index for index in evidence if index is not None)),
        fix=_text(item.get("fix")),
    )


def _text(value: object) -> str:
    # JSON can escape half a surrogate pair, which no output could encode.
    return str(value or "")[:LONGEST_TEXT].encode(errors="replace").decode()

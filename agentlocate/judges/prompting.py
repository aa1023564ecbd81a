"""The text of prompts, and the form that replies are asked to take."""

from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import Any

from agentlocate.errors import InputError

_FOLDER = Path(__file__).with_name("prompts")

CLAIMS = ("fault", "first", "unrepaired")
MOST_CANDIDATES = 5


@cache
def _template(name: str) -> Template:
    return Template((_FOLDER / f"{name}.txt").read_text(encoding="utf-8").strip())


def prompt(name: str, **values: object) -> str:
    """A bundled prompt. Fields without a value stay as they are written."""
    return _template(name).safe_substitute(values)


def perspective_text(name: str) -> str:
    """A bundled perspective by name, or a user's by path."""
    known = {path.stem: path for path in sorted((_FOLDER / "perspectives").glob("*.txt"))}
    try:
        return known.get(name.lower(), Path(name)).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise InputError(
            f'perspective "{name}" is neither a UTF-8 text file nor one of {", ".join(known)}.'
        ) from None


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """In the form that OpenAI's strict mode demands: every field required, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@lru_cache(maxsize=256)
def candidates_schema(steps: int, claims: tuple[str, ...] = ()) -> dict[str, Any]:
    """The bounds keep a small model from inventing steps, or listing them without end."""
    step = {"type": "integer", "minimum": 0, "maximum": steps - 1}
    # The reason comes before the numbers, so that they can rest on it.
    candidate = object_schema(
        {
            "step": step,
            "reason": {"type": "string"},
            "evidence": {"type": "array", "items": step, "maxItems": MOST_CANDIDATES},
            "fix": {"type": "string"},
            **{name: {"type": "number"} for name in (*claims, "probability")},
        }
    )
    listed = {"type": "array", "items": candidate, "minItems": 1, "maxItems": min(steps, MOST_CANDIDATES)}
    return object_schema({"candidates": listed})

"""Small tools for loosely shaped JSON."""

import ast
import re
import warnings
from functools import lru_cache
from typing import Any

import orjson
from pydantic_core import to_json

Json = dict[str, Any]

# Parsing a Python literal takes about a hundred times its size in memory.
MAX_REPR = 2_000_000


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path, or None where the path leads nowhere."""
    for key in path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


def first(record: Json, *keys: str) -> Any:
    """The first of the keys that has a value."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def objects(value: Any) -> list[Json]:
    """The objects in a list, or none if it is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def unpack(value: Any) -> Any:
    """The object or list that a string holds as JSON, however often encoded, or as a Python repr."""
    while isinstance(value, str) and value[:1] in ("{", "[", '"'):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            return _literal(value)
    return value


def _literal(text: str) -> Any:
    if len(text) > MAX_REPR or text[-1] not in "]}":
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            return orjson.loads(orjson.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def as_text(value: Any) -> str:
    """Text as it is, nothing as no text, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else orjson.dumps(value).decode()


def id_text(value: Any) -> str | None:
    """An id as text. pandas writes 12 as 12.0 in a column that has an empty cell."""
    text = as_text(value)
    return (text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text) or None


def jsonable(value: Any) -> bytes:
    """Python objects of any class as JSON. Raises ValueError for those that have no such form."""
    return to_json(
        value,
        by_alias=False,
        bytes_mode="base64",
        inf_nan_mode="null",
        serialize_as_any=True,
        fallback=_plain,
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    return value.to_dict() if hasattr(value, "to_dict") else getattr(value, "__dict__", None) or str(value)


def natural(name: str) -> tuple[list[str | int], str]:
    """A key by which 2.json comes before 10.json."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def optional_text(value: Any) -> str | None:
    """As `as_text`, but None for no text."""
    return as_text(value) or None


@lru_cache(maxsize=1024)
def field_name(heading: str) -> str:
    """A column heading without regard to case, spacing and punctuation: `Run ID` is `run_id`."""
    return re.sub(r"\W+", "_", heading.casefold()).strip("_")

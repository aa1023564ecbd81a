"""Visits every string in a record, so that a field added later is covered without a change here."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from operator import attrgetter, is_
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel

Record = TypeVar("Record")
_SEQUENCES = (list, tuple, set, frozenset)


def map_strings(record: Record, change: Callable[[str], str]) -> Record:
    """The record with `change` applied to each string in it. Parts that do not change are not copied.

    A record is any nesting of pydantic models, dataclasses, tuples, lists, sets and dicts, keys included.
    """
    changed: Record = _mapped(record, change)
    return changed


def strings(record: object) -> list[str]:
    """Each distinct string in a record that is not empty, in the order of its fields."""
    found: dict[str, None] = {}
    _collect([record], found)
    return list(found)


def _collect(values: Iterable[Any], found: dict[str, None]) -> None:
    """Every trace goes through here and few need `_mapped`, which takes three times as long."""
    for value in filter(None, values):
        if isinstance(value, str):
            found[value] = None
        elif parts_of := _getter(value.__class__):
            _collect(parts_of(value), found)
        elif isinstance(value, _SEQUENCES):
            kind, *others = set(map(type, value))
            parts_of = None if others else _getter(kind)  # a run's steps need no call each
            _collect(chain.from_iterable(map(parts_of, value)) if parts_of else value, found)
        elif isinstance(value, dict):
            _collect(value.items(), found)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        text = change(value)
        return value if text == value else text
    if isinstance(value, _SEQUENCES):
        items = [_mapped(item, change) for item in value]
        return value if all(map(is_, items, value)) else getattr(value, "_make", type(value))(items)
    if isinstance(value, dict):
        pairs = list(value.items())
        mapped = _mapped(pairs, change)
        return value if mapped is pairs else dict(mapped)
    update = {}
    for name in _fields(value.__class__):
        if (old := getattr(value, name)) is not None and (new := _mapped(old, change)) is not old:
            update[name] = new
    if not update:
        return value
    return (
        value.model_copy(update=update)
        if isinstance(value, BaseModel)
        else dataclasses.replace(value, **update)
    )


@cache
def _getter(kind: type) -> Callable[[Any], tuple[Any, ...]] | None:
    names = _fields(kind)
    return attrgetter(*names, names[-1]) if names else None  # with one name it would give no tuple


@cache
def _fields(kind: type) -> list[str]:
    if issubclass(kind, BaseModel):
        return [name for name, field in kind.model_fields.items() if _may_hold_text(field.annotation)]
    return (
        [field.name for field in dataclasses.fields(kind) if field.init]
        if dataclasses.is_dataclass(kind)
        else []
    )


def _may_hold_text(annotation: Any) -> bool:
    """A choice among our own words, such as a step's kind, is not the user's text."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal or annotation in (bool, int, float, type(None), ...):
        return False
    if origin is Annotated:
        return _may_hold_text(parts[0])
    if parts and origin in (Union, UnionType, dict, *_SEQUENCES):
        return any(map(_may_hold_text, parts))
    return True

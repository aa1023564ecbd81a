"""Labels files: JSON Lines, a JSON array or CSV."""

import csv
import io
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import orjson

from agentlocate.errors import InputError
from agentlocate.model import Label
from agentlocate.readers.rows import VERSION, read_rows
from agentlocate.readers.values import Json

logger = logging.getLogger("agentlocate")

# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def load_labels(path: str | Path) -> dict[str, Label]:
    """The label of each trace id. A row whose step is left blank has not been labelled yet."""
    labels: dict[str, Label] = {}
    blank = []
    for where, (trace, label) in read_rows(Path(path), ("trace", "step"), _parse):
        if label is None:
            blank.append(where)
        elif labels.setdefault(trace, label).step != label.step:
            raise InputError(
                f'{where}: "{trace}" is labelled with step {label.step} here '
                f"and with step {labels[trace].step} above. Remove one of the two."
            )
    if blank:
        advice = 'If no single step is to blame, write "none".'
        logger.warning("%s: left out for its blank step (%d such rows). %s", blank[0], len(blank), advice)
    elif not labels:
        logger.warning("%s: holds no labels.", path)
    return labels


def dump_labels(labels: Mapping[str, Label], format: Literal["jsonl", "csv"] = "jsonl") -> str:
    """The text of a labels file."""
    rows = [
        {"trace": trace, "step": None, **label.model_dump(mode="json", exclude_none=True), "version": VERSION}
        for trace, label in labels.items()
    ]
    if format == "jsonl":
        return "".join(orjson.dumps(row).decode() + "\n" for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, ["trace", *Label.model_fields, "version"], lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _guard(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _parse(row: Json) -> tuple[str, Label | None]:
    is_our_csv = isinstance(row.get("version"), str)
    fields: Json = {
        key: _unguard(value) if is_our_csv else value for key, value in row.items() if value != ""
    }
    if "step" not in fields:
        return fields["trace"], None
    if str(fields["step"]).casefold() in ("none", "null"):
        fields["step"] = None
    if isinstance(fields.get("sample"), str):
        fields["sample"] = fields["sample"].casefold()
    return fields["trace"], Label.model_validate(fields)


def _guard(value: object) -> object:
    if value is None:
        return "none"
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguard(value: object) -> object:
    return value.removeprefix("'") if isinstance(value, str) and _FORMULA.match(value) else value

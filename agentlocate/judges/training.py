"""The record of what a fine-tuned judge was trained on, which keeps those tasks out of its figures."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from agentlocate.errors import InputError, describe
from agentlocate.files import write_text
from agentlocate.model import Trace

RECORD_FILE = "training.json"
FORMAT = "agentlocate-training"
VERSION = 1
MAX_BYTES = 256 * 2**20

Source = Literal["label", "injected", "pool"]


def mark(name: str) -> str:
    """A digest of a name for a task, so that a record can be shared without the task's text."""
    return hashlib.sha256(" ".join(name.casefold().split()).encode()).hexdigest()[:16]


def marks(blinded: Trace) -> set[str]:
    """All that a trace's task is known by. Its id is not among them: a renamed copy is the same run."""
    asked = blinded.model_copy(update={"id": ""}).split_key
    return {mark(name) for name in (asked, blinded.task, blinded.digest) if name}


class Lesson(BaseModel):
    """Where one training example came from."""

    trace: str
    source: Source
    weight: float


class TrainingRecord(BaseModel):
    """`marks` and `synthetic` include those of any model that this one builds on; `lessons` are its own."""

    format: str = FORMAT
    version: int = VERSION
    model: str | None = None
    view: Literal["standard", "whole"] | int
    perspective: str
    synthetic: bool
    # A digest of the examples and settings, by which an interrupted training knows its own folder.
    job: str | None = None
    lessons: list[Lesson]
    marks: frozenset[str]

    def covers(self, blinded: Trace) -> bool:
        """Whether the trace's task was trained on."""
        return not self.marks.isdisjoint(marks(blinded))

    def save(self, path: Path) -> None:
        data = self.model_dump(exclude={"marks"}) | {"marks": sorted(self.marks)}
        write_text(path, json.dumps(data, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        advice = "Use the file that `agentlocate adapt` wrote."
        try:
            data = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}. {advice}") from None
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError(f"{path}: is not a training record. {advice}")
        if data.get("version") != VERSION:
            raise InputError(
                f"{path}: is a training record of version {data.get('version')!r}, and this agentlocate "
                f"reads version {VERSION}. Upgrade agentlocate."
            )
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(f"{path}: is damaged: {describe(error)}. {advice}") from None

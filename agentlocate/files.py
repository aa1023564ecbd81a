"""Writes output files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from agentlocate.errors import AgentLocateError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has finished."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise AgentLocateError(f"{path}: cannot be written: {error.strerror}.") from error


def write_text(path: Path, text: str) -> None:
    """Replace `path` with `text`."""
    with replacing(path) as file:
        file.write(text.encode())

"""`agentlocate examples`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from agentlocate.bundled import bundled
from agentlocate.errors import InputError


def examples(folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path("examples")) -> None:
    """Copy the bundled example runs into a new folder."""
    if folder.resolve() != bundled("examples").resolve():
        if folder.exists():
            raise InputError(f"{folder} exists. Name a new folder.")
        shutil.copytree(bundled("examples"), folder, ignore=shutil.ignore_patterns("__pycache__"))
    print(f"Try: agentlocate attribute {folder / 'failures'}")

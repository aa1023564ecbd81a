"""Finds the pools and examples that ship with the package."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["configs", "examples"]) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it alongside."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder

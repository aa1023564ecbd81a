"""Tells versions of a local model apart, without importing torch."""

import hashlib
from pathlib import Path


def revision(model: str) -> str:
    """A digest of a model folder's files by name, size and time; empty for a hub name."""
    files = sorted(path for path in Path(model).glob("*") if path.is_file())
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16] if files else ""

"""Keeps linear algebra on one core."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401  (the controller finds only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

_LIBRARIES = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices are small. On a busy machine, threads that wait for each other take ten times as long."""
    with _LIBRARIES.limit(limits=1):
        yield

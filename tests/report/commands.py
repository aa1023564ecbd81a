"""Runs the command as a user would."""

import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from agentlocate.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["agentlocate", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


def write_lines(name, records):
    Path(name).write_text("".join(f"{record.model_dump_json()}\n" for record in records), encoding="utf-8")
    return name

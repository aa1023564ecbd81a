"""Gives a model's verdict back from the store, without the view, request and reply that it came from.

Replies are what was paid for, and a verdict follows from them. So a verdict is kept only to save time: where
anything differs that could change it, it is made again from the stored replies.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from operator import is_
from pathlib import Path
from uuid import uuid4

import orjson
from pydantic import BaseModel, ValidationError

from agentlocate.engine.store import Store
from agentlocate.errors import StoreError
from agentlocate.judges.llm import LLMJudge
from agentlocate.llm.catalogue import context_window
from agentlocate.llm.route import resolve
from agentlocate.llm.types import Request
from agentlocate.masking import main_text, vouch_for
from agentlocate.model import Trace, Verdict
from agentlocate.pool import Member, Pool

# All that lies between a trace and a verdict.
_CODE = ("engine", "evidence", "judges", "llm", "masking", "model", "wording.py")
_ROWS_A_WRITE = 64
_PAID_THIS_TIME = {"verdicts": {"__all__": {"spent"}}}


class _Row(BaseModel):
    """What is kept under the digest of a run's masked text."""

    code: str
    clean: bool = False  # masking changed nothing in that text
    verdicts: dict[str, Verdict] = {}  # of the latest pool to judge it


class Recalled:
    """The kept verdicts of one trace, and those that this run gives it. `trace` is as the judges see it."""

    def __init__(self, trace: Trace, digest: str, row: _Row, judges: dict[str, str], about: str) -> None:
        self.trace, self.digest, self.row = trace, digest, row
        self.verdicts: dict[str, Verdict] = {}
        self._judges = judges
        self._setting = _digest(repr((trace.model_dump(exclude={"id", "steps"}), trace.departure, about)))

    def get(self, member: Member, suspects: Sequence[int]) -> Verdict | None:
        """The verdict that the judge would give, if it has given it before."""
        key = self._key(member, suspects)
        if key not in self.row.verdicts:
            return None
        self.verdicts[key] = self.row.verdicts[key]
        return self.verdicts[key].model_copy(update={"trace": self.trace.id})

    def add(self, member: Member, suspects: Sequence[int], verdict: Verdict) -> None:
        if verdict.error is None and (key := self._key(member, suspects)):
            self.verdicts[key] = verdict.model_copy(update={"trace": ""})

    def _key(self, member: Member, suspects: Sequence[int]) -> str:
        judge = self._judges.get(member.judge.name)
        return f"{judge} {self._setting} {list(suspects)}" if judge else ""


class Recall:
    """The kept verdicts, for one run of a pool. Without `keep`, as in a dry run, none is added."""

    def __init__(self, store: Store, pool: Pool, *, keep: bool) -> None:
        self._store = store
        self._keep = keep
        self._unwritten: list[tuple[str, str]] = []
        # Any other judge, even a subclass, may rest on something that is not known here.
        self._judges = {
            member.judge.name: _digest([_behaviour(member.judge), member.stage, member.ask_below])
            for member in pool.members
            if type(member.judge) is LLMJudge
        }

    def of(self, trace: Trace, blind: Callable[[Trace], Trace], about: str) -> Recalled | None:
        """None if the pool has no verdicts to keep. `about` is all else that the run sets for every judge."""
        if not self._judges:
            return None
        try:
            digest = _digest(main_text(trace))
        except orjson.JSONEncodeError:  # half a surrogate pair
            return None
        if (row := self._read(digest)).clean:
            vouch_for(trace)
        shown = blind(trace)
        if all(map(is_, main_text(shown), main_text(trace))):
            row.clean = True
        else:  # a digest of text with a secret in it could confirm a guess, so none is stored
            row = self._read(digest := _digest(main_text(shown)))
        return Recalled(shown, digest, row, self._judges, about)

    def add(self, judged: Recalled) -> None:
        """Keep a finished trace's verdicts, if any is new."""
        if self._keep and not judged.verdicts.keys() <= judged.row.verdicts.keys():
            judged.row.verdicts = judged.verdicts
            row = judged.row.model_dump_json(exclude_unset=True, exclude=_PAID_THIS_TIME)
            self._unwritten.append((judged.digest, row))
            if len(self._unwritten) >= _ROWS_A_WRITE:
                self._write()

    async def aclose(self) -> None:
        self._write()

    def _write(self) -> None:
        """A store that is read-only or full loses only time."""
        rows, self._unwritten = self._unwritten, []
        if rows:
            with suppress(StoreError), self._store.transaction():
                for row in rows:
                    self._store.write("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", *row)

    def _read(self, digest: str) -> _Row:
        for (text,) in self._store.read("SELECT verdicts FROM verdicts WHERE digest = ?", digest):
            with suppress(ValidationError):
                if (row := _Row.model_validate_json(text)).code == code_digest():
                    return row
        return _Row(code=code_digest())


def _behaviour(judge: LLMJudge) -> list[object]:
    """What decides a judge's requests, where they go, and the price of their replies."""
    route = resolve(judge.settings)
    window = context_window(judge.settings.model)
    return [judge.fingerprint, judge.settings, route.request_key(Request(())), route.price, window]


@cache
def code_digest() -> str:
    """Of the source itself, since a version number is not raised with every change."""
    package = Path(__file__).parent.parent
    files = sorted(file for file in package.rglob("*.py") if file.relative_to(package).parts[0] in _CODE)
    if not files:  # a bundled application, whose releases would all look alike
        return uuid4().hex
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, default=vars)).hexdigest()[:32]

"""What the store keeps, as typed records."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from agentlocate.engine.store.claims import Claims
from agentlocate.engine.store.database import FILE, connect, is_read_only, unusable
from agentlocate.errors import InputError, StoreError
from agentlocate.llm.types import Endpoint, Price, Reply
from agentlocate.masking import map_strings
from agentlocate.model import Label, Trace
from agentlocate.readers.labels import Anchor, LabelRow, Placement, place
from agentlocate.wording import storable

DEFAULT_FOLDER = Path(".agentlocate")

Record = TypeVar("Record", bound=BaseModel)


class Pending(BaseModel):
    """A request that went out in a batch file, with what its reply will need to be booked."""

    key: str
    trace: str
    judge: str
    input_tokens: int
    price: Price | None


class PaidReply(NamedTuple):
    """A reply, with the key of its request and whose it was."""

    key: str
    trace: str
    judge: str
    reply: Reply


class Store:
    """Every write is committed before it returns. The file is created by the first write."""

    def __init__(self, folder: str | Path = DEFAULT_FOLDER) -> None:
        self.folder = Path(folder).absolute()
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def open(self) -> None:
        """Create the store now, so that a folder that cannot hold it is noticed before anything is paid."""
        if is_read_only(self.folder):
            raise StoreError(
                f"{self.folder}: the store is read-only, so nothing new can be kept. "
                "Make it writable, or copy it and give the copy with --store."
            )
        if self._connection is None:
            self.write("SELECT 1")

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def replies(self, key: str) -> list[Reply]:
        """Every reply to a request, oldest first, usable or not."""
        replies = []
        for (text,) in self.read("SELECT reply FROM replies WHERE key = ? ORDER BY id", key):
            try:
                replies.append(Reply.model_validate_json(text))
            except ValidationError:
                continue  # a damaged row is asked again
        return replies

    def has_replies(self, judge: str | None = None) -> bool:
        """Whether any reply is stored, or any under this judge's name."""
        return bool(self.read("SELECT 1 FROM replies WHERE ?1 IN ('', judge) LIMIT 1", judge or ""))

    def add_reply(self, key: str, trace: str, judge: str, reply: Reply) -> None:
        statement = "INSERT INTO replies (key, trace, judge, reply) VALUES (?, ?, ?, ?)"
        # Half a surrogate pair cannot be written, and would take the other replies of the commit with it.
        trace, reply = map_strings((trace, reply), storable)
        self.write(statement, key, trace, judge, reply.model_dump_json())

    def add_replies(self, replies: Sequence[PaidReply]) -> None:
        with self.transaction():
            for reply in replies:
                self.add_reply(*reply)

    def claims(self) -> Claims:
        """For one run that pays for replies."""
        return Claims(self.folder)

    def add_label(self, trace: Trace, label: Label, replaces: LabelRow | None = None) -> LabelRow:
        """Earlier labels stay, beneath it. `replaces` is the row that `place_labels` gave for the trace."""
        anchor = Anchor.of(trace)
        replaced = replaces.id if replaces and replaces.label.origin == label.origin else None
        statement = "INSERT INTO labels (trace, digest, label, anchor, replaces) VALUES (?, ?, ?, ?, ?)"
        with self._lock:
            self.write(statement, trace.id, anchor.digest, label.model_dump_json(), str(anchor), replaced)
            [(number,)] = self.write("SELECT last_insert_rowid()")
        return LabelRow(trace.id, label, str(self.folder), anchor=anchor, id=number)

    def remove_label(self, row: LabelRow) -> None:
        """Take back this very label, and nobody else's. The one beneath it counts again."""
        # SQLite gives the id of a deleted last row to the next, so the id alone may be another's by now.
        with self._lock:
            for kept, _ in self._labels(
                "WHERE id = ? AND digest = ?", row.id, row.anchor and row.anchor.digest
            ):
                if kept.label == row.label:
                    self.write("DELETE FROM labels WHERE id = ?", row.id)

    def set_replay_label(self, trace: Trace, label: Label | None) -> None:
        """Store, correct or with None withdraw what a replay found. Other labels are left alone."""
        label = label and label.model_copy(update={"origin": "replay"})
        with self.transaction():
            history = self._labels("WHERE digest = ? AND trace = ?", trace.digest, trace.id)
            earlier = [row for row, _ in history if row.label.origin]
            if [row.label for row in earlier] != [label]:
                for row in earlier:
                    self.remove_label(row)
                if label:
                    self.add_label(trace, label)

    def labels(self) -> list[LabelRow]:
        """The newest label of each run, oldest first. A replay's counts only for want of another."""
        keys: dict[int | None, tuple[object, ...]] = {}
        newest: dict[tuple[object, ...], LabelRow] = {}
        for row, replaced in self._labels(""):
            key = keys[row.id] = (row.trace, row.anchor and row.anchor.digest, row.label.origin)
            for outdated in key, keys.get(replaced, key):
                newest.pop(outdated, None)
            newest[key] = row
        return [row for key, row in newest.items() if not (row.label.origin and (*key[:2], None) in newest)]

    def place_labels(self, traces: Sequence[Trace]) -> Placement:
        """Each label on its run. Rows learn a run's new id or missing anchor, to follow it further."""
        placement = place(self.labels(), traces)
        changes = []
        for row, trace, _ in placement.placed.values():
            known = row.anchor
            if known and (row.trace != trace.id or not known.marks) and known.digest == trace.digest:
                statement = "SELECT id FROM labels WHERE trace = ? AND digest = ?"
                anchor = str(known if known.marks else Anchor.of(trace))
                changes += [(trace.id, anchor, n) for (n,) in self.read(statement, row.trace, known.digest)]
        if changes and not is_read_only(self.folder):
            with self.transaction():
                for change in changes:
                    self.write("UPDATE labels SET trace = ?, anchor = ? WHERE id = ?", *change)
        return placement

    def changes_by_others(self) -> object:
        """Differs from what it was before once another process has written to the store."""
        return self.read("PRAGMA data_version")

    def add_pending(self, pending: Pending) -> None:
        statement = (
            "INSERT INTO pending (key, request) VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET request = ?2"
        )
        self.write(statement, pending.key, pending.model_dump_json())

    def pending(self, key: str) -> Pending | None:
        rows = self.read("SELECT request FROM pending WHERE key = ?", key)
        return self.parse(Pending, rows[0][0]) if rows else None

    def import_reply(self, row: str, pending: Pending, reply: Reply) -> bool:
        """Keep a batch reply, unless the result row with this digest was imported before."""
        with self.transaction():
            if self.read("SELECT 1 FROM imported WHERE row = ?", row):
                return False
            self.write("INSERT INTO imported VALUES (?)", row)
            self.add_reply(pending.key, pending.trace, pending.judge, reply)
        return True

    def add_batch(self, batch: str, endpoint: Endpoint, keys: Iterable[str]) -> None:
        with self.transaction():
            self.write("INSERT INTO batches VALUES (?, ?)", batch, endpoint.model_dump_json())
            for key in keys:
                self.write("UPDATE pending SET batch = ? WHERE key = ?", batch, key)

    def batches(self) -> dict[str, Endpoint]:
        """The batches that were submitted and are not yet collected."""
        return {batch: self.parse(Endpoint, text) for batch, text in self.read("SELECT * FROM batches")}

    def is_submitted(self, key: str) -> bool:
        return bool(self.read("SELECT 1 FROM pending JOIN batches ON batch = id WHERE key = ?", key))

    def close_batch(self, batch: str) -> None:
        self.write("DELETE FROM batches WHERE id = ?", batch)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self.write("BEGIN IMMEDIATE")
            try:
                yield
                self.write("COMMIT")
            finally:
                if self._connection:
                    self._connection.rollback()

    def read(self, statement: str, *values: str | int | None) -> list[Any]:
        if self._connection is None and not (self.folder / FILE).exists():
            return []
        return self.write(statement, *values)

    def write(self, statement: str, *values: str | int | None) -> list[Any]:
        with self._lock:
            try:
                self._connection = self._connection or connect(self.folder)
                return self._connection.execute(statement, values).fetchall()
            except (OSError, sqlite3.OperationalError) as error:
                if self._connection and is_read_only(self.folder):
                    self.open()  # says so
                raise unusable(self.folder, error) from error
            except sqlite3.DatabaseError as error:
                raise self._damaged(str(error)) from error

    def parse(self, record: type[Record], text: str) -> Record:
        try:
            return record.model_validate_json(text)
        except ValidationError as error:
            raise self._damaged(f"a {record.__name__} row cannot be read") from error

    def _labels(self, condition: str, *values: str | int | None) -> Iterator[tuple[LabelRow, int | None]]:
        """Rows of the history, oldest first, each with the id of the row that it replaces."""
        statement = f"SELECT id, trace, digest, label, anchor, replaces FROM labels {condition} ORDER BY id"
        for number, trace, digest, text, written, replaced in self.read(statement, *values):
            try:
                anchor = Anchor.parse(written) if written else Anchor(digest)
            except InputError as error:
                raise self._damaged("a label's anchor cannot be read") from error
            yield (
                LabelRow(trace, self.parse(Label, text), str(self.folder), anchor=anchor, id=number),
                replaced,
            )

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.folder / FILE}: the store is damaged ({cause}) and was left as it is. Rescue it with "
            "the .recover command of sqlite3, or start another with --store."
        )

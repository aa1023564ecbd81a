"""Files that are not text. Inspect's `.eval` archives and Parquet tables are read, and others are named."""

import copy
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from agentlocate.errors import InputError
from agentlocate.readers.values import jsonable, natural, unpack

ZIP, PARQUET = b"PK\x03\x04", b"PAR1\x15"

_UNPACK = "Unpack it, and give the files in it."
_PIPED = "which cannot be read from a pipe or gzipped. Give the file itself."
_OTHERS = {
    ZIP: f"a zip archive, {_PIPED}",
    PARQUET: f"a Parquet table, {_PIPED}",
    b"(\xb5/\xfd": f"compressed with zstd. {_UNPACK}",
    b"BZh9": f"compressed with bzip2. {_UNPACK}",
    b"\xfd7zXZ": f"compressed with xz. {_UNPACK}",
    b"SQLite format 3": "an SQLite database. Export its runs as JSON or CSV.",
    b"%PDF-": "a PDF document. Give the log that it was made from.",
}
_ZSTANDARD = 93  # zip's number for it, which `zipfile` knows only from Python 3.14
_JSON_COLUMNS = ("messages", "steps", "traj", "trajectory", "history")


def refusal(start: bytes) -> InputError | None:
    """What to do about a file that starts so, if it is no text."""
    for signature, what in _OTHERS.items():
        if start.startswith(signature):
            return InputError(f"is {what}")
    if start[257:262] == b"ustar":
        return InputError(f"is a tar archive. {_UNPACK}")
    if sum(byte < ord("\t") for byte in start[:1000]) > 2:
        return InputError("is a binary file, not text. Export the runs as JSON or CSV.")
    return None


def inspect_members(path: Path, limit: int) -> Iterator[tuple[str, bytes]]:
    """The name and content of an Inspect log's header, and then of each sample."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            header = next((name for name in ("header.json", "_journal/start.json") if name in names), None)
            if not header:
                is_sheet = "xl/workbook.xml" in names
                raise InputError(
                    "is an Excel workbook. Save the sheet as CSV."
                    if is_sheet
                    else f"is a zip archive. {_UNPACK}"
                )
            samples = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
            for name in header, *sorted(samples, key=natural):
                yield name, _member(archive, archive.getinfo(name), limit)
    except (zipfile.BadZipFile, RuntimeError) as error:  # the second for a password
        raise InputError(f"is a zip archive that cannot be read: {error}.") from error


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            return file.read(limit)
    if member.compress_type != _ZSTANDARD:  # `zipfile` unpacks bzip2 and LZMA whatever the limit
        raise zipfile.BadZipFile("Inspect does not use its compression method")
    import zstandard

    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # it is that of the unpacked bytes
    try:
        with archive.open(stored) as file:
            frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            return frames.read(min(limit, member.file_size))
    except zstandard.ZstdError as error:
        raise zipfile.BadZipFile(error) from error


def parquet_rows(path: Path) -> Iterator[Any]:
    """Each row as a JSON object."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError('is a Parquet table. To read it, pip install "agentlocate[parquet]".') from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(64):
                for row in orjson.loads(jsonable(batch.to_pylist(maps_as_pydicts="lossy"))):
                    yield row | {key: unpack(row[key]) for key in _JSON_COLUMNS if key in row}
    except (pyarrow.ArrowException, ValueError) as error:
        raise InputError(f"is a Parquet table that cannot be read: {error}") from error

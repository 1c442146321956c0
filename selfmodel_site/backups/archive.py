"""The backup file: gzipped JSON Lines. Every later release must be able to read what this release writes.

The first line is the header. Each table has a line with its name and columns, then lines of rows. The last line shows
that nothing is missing, and gzip's checksum shows that nothing has changed.
"""

import base64
import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from django.core.management import CommandError

TableRow = list[Any]

_SIGNATURE = b'{"selfmodel_backup":'
_FORMAT = 1
_END = {"end": True}


class Header(NamedTuple):
    release: str
    taken_at: str
    migrations: list[tuple[str, str]]


class Chunk(NamedTuple):
    """Some rows of one table."""

    model: str
    columns: list[str]
    rows: list[TableRow]


def write(path: Path, header: Header, chunks: Iterable[Chunk]) -> int:
    """Write the backup, and return the number of rows."""
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_backup(path))):
        raise CommandError(f"{path} exists and is not a backup. Choose another name.")
    count, model = 0, ""
    with _replacing(path.resolve()) as draft, gzip.GzipFile("", "wb", compresslevel=1, fileobj=draft) as packed:
        packed.write(_line({"selfmodel_backup": _FORMAT, **header._asdict()}))
        for chunk in chunks:
            if chunk.model != model:
                model = chunk.model
                packed.write(_line({"model": model, "columns": chunk.columns}))
            packed.write(_line(chunk.rows))
            count += len(chunk.rows)
        packed.write(_line(_END))
    return count


@contextmanager
def read(path: Path) -> Iterator[tuple[Header, Iterator[Chunk]]]:
    """Open a backup. A truncated file raises only when its last chunk has been read."""
    with path.open("rb") as file:
        entries = _entries(file, path)
        yield next(entries), entries


def from_newer_release(release: str) -> CommandError:
    return CommandError(f"This backup is from a newer release ({release}). Upgrade Selfmodel, then restore it.")


def _entries(file: IO[bytes], path: Path) -> Iterator[Any]:
    """Yield the header, then the chunks."""
    try:
        with gzip.open(file) as packed:
            if not _has_signature(packed):
                raise CommandError(f"{path} is not a Selfmodel backup.")
            yield _header(json.loads(_SIGNATURE + packed.readline()))
            yield from _chunks(iter(lambda: json.loads(packed.readline()), _END))
            if packed.read(1):  # gzip verifies its checksum only when a read reaches the end.
                raise ValueError("it goes on after its end")
    except (EOFError, KeyError, TypeError, ValueError, zlib.error, gzip.BadGzipFile) as error:
        raise CommandError(f"{path} is cut short or damaged.") from error


def _header(entry: dict[str, Any]) -> Header:
    if entry["selfmodel_backup"] != _FORMAT:
        raise from_newer_release(entry["release"])
    return Header(entry["release"], entry["taken_at"], [(app, name) for app, name in entry["migrations"]])


def _chunks(entries: Iterator[Any]) -> Iterator[Chunk]:
    table: dict[str, Any] = {}
    for entry in entries:
        if isinstance(entry, dict):
            table = entry
        else:
            yield Chunk(table["model"], table["columns"], entry)


def _is_backup(path: Path) -> bool:
    with gzip.open(path) as packed:
        try:
            return _has_signature(packed)
        except (EOFError, zlib.error):
            return False


def _has_signature(packed: gzip.GzipFile) -> bool:
    try:
        return packed.read(len(_SIGNATURE)) == _SIGNATURE
    except gzip.BadGzipFile:
        return False


def _line(entry: object) -> bytes:
    return json.dumps(entry, separators=(",", ":"), default=_as_text).encode() + b"\n"


def _as_text(value: object) -> str:
    """Return the value as text that the field's `to_python` can read back."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a private temporary file, which replaces `path` only once it is complete and on disk."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

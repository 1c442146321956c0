"""Zeroing the bytes of a SQLite file that no row uses, while others go on reading and writing.

Old copies of a row stay in free pages, in the gaps of pages that are in use, and in the log. `secure_delete` misses
those that a page split leaves, and those from before it was on. VACUUM gets them all, but stops every write until it
has copied the whole database. So this zeroes them in place, by https://sqlite.org/fileformat.html.

That is safe because a turn holds the write lock with the whole log checkpointed, so nobody else can write to the file,
and because it changes no byte that SQLite reads, so neither a reader nor a crash can see half of a change.

It is a program of its own, with no Django: a process that closes the file loses all of SQLite's locks on it.
It reads a text from standard input, prints a line for each turn, and ends with a `Result`.
"""

import os
import sqlite3
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path

_TURN, _REST = 0.1, 0.11  # Seconds. SQLite's own wait for the lock looks only every 100 ms.
_PATIENCE = 60
_MOST_SWEEPS = 3
_MOST_PAGES = 2**25  # Below this, a page number cannot start with the byte that marks a b-tree page.
_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_SEARCHED_AT_ONCE = 4 * 1024 * 1024

Span = tuple[int, int, int]  # A page's number, and where in it the bytes start and end.


class Result(IntEnum):
    CLEAN = 0
    BUSY = 10
    STILL_THERE = 11
    UNKNOWN_LAYOUT = 12


class _Stop(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class _Pages:
    """The file during one turn."""

    def __init__(self, file: int) -> None:
        self._file = file
        header = os.pread(file, 100, 0)
        self._size = int.from_bytes(header[16:18])
        self.count = os.fstat(file).st_size // self._size
        has_reserved_bytes, has_pointer_maps = header[20], any(header[52:56])
        if self._size < 512 or self.count >= _MOST_PAGES or has_reserved_bytes or has_pointer_maps:
            raise _Stop(Result.UNKNOWN_LAYOUT)
        self._free: dict[int, int] = {}  # How much of each free page is in use, as a list of others.
        trunk = int.from_bytes(header[32:36])
        while trunk:
            page = self._read(trunk)
            following, leaves = struct.unpack_from(">II", page)
            self._free |= dict.fromkeys(struct.unpack_from(f">{leaves}I", page, 8), 0) | {trunk: 8 + 4 * leaves}
            trunk = following

    def zero_unused(self, number: int) -> None:
        for page, start, end in list(self._unused(number)):
            if not 0 <= start <= end <= self._size or not 1 < page <= self.count:
                raise _Stop(Result.UNKNOWN_LAYOUT)
            offset, zeros = (page - 1) * self._size + start, bytes(end - start)
            if os.pread(self._file, len(zeros), offset) != zeros:
                os.pwrite(self._file, zeros, offset)

    def _read(self, number: int) -> bytes:
        return os.pread(self._file, self._size, (number - 1) * self._size)

    def _unused(self, number: int) -> Iterator[Span]:
        if number in self._free:
            yield number, self._free[number], self._size
            return
        page = self._read(number)
        kind, block, cells, content = struct.unpack_from(">BHHH", page)
        if kind not in (_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF):
            return  # An overflow page, which is reached from its cell.
        header = 8 if kind in (_INDEX_LEAF, _TABLE_LEAF) else 12
        yield number, header + 2 * cells, content
        while block:
            following, length = struct.unpack_from(">HH", page, block)
            yield number, block + 4, block + length
            block = following if following > block else 0
        if kind != _TABLE_BRANCH:
            for cell in struct.unpack_from(f">{cells}H", page, header):
                if page[start := cell + header - 8] >= 0x80:  # A length of one byte is too short to overflow.
                    yield from self._after_overflow(page, start, is_row=kind == _TABLE_LEAF)

    def _after_overflow(self, page: bytes, start: int, *, is_row: bool) -> Iterator[Span]:
        """The rest of the last page of a cell that is too long for its own."""
        length, start = _varint(page, start)
        most = self._size - 35 if is_row else (self._size - 12) * 64 // 255 - 23
        if length <= most:
            return
        start = _varint(page, start)[1] if is_row else start
        least, room = (self._size - 12) * 32 // 255 - 23, self._size - 4
        local = least + (length - least) % room
        local = local if local <= most else least
        number, rest = int.from_bytes(page[start + local : start + local + 4]), length - local
        while rest > room:
            number, rest = int.from_bytes(self._read(number)[:4]), rest - room
        if any(self._read(number)[:4]):
            raise _Stop(Result.UNKNOWN_LAYOUT)
        yield number, 4 + rest, self._size


def _varint(page: bytes, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for end in range(start, start + 8):
        value = value << 7 | page[end] & 0x7F
        if page[end] < 0x80:
            return value, end + 1
    return value << 8 | page[start + 8], start + 9


class Sweeper:
    def __init__(self, file: int, locker: sqlite3.Connection, checkpointer: sqlite3.Connection) -> None:
        self._file, self._locker, self._checkpointer = file, locker, checkpointer

    def sweep(self) -> None:
        number, is_done = 2, False  # The first page holds only the schema.
        while not is_done:
            with self._turn():
                pages, deadline = _Pages(self._file), time.monotonic() + _TURN
                while not (is_done := number > pages.count):
                    pages.zero_unused(number)
                    number += 1
                    if time.monotonic() > deadline:
                        break
            os.fsync(self._file)
        for _ in _tries():
            if self._checkpoint("PASSIVE") and self._checkpoint("TRUNCATE"):
                return

    @contextmanager
    def _turn(self) -> Iterator[None]:
        for _ in _tries():
            self._checkpoint("PASSIVE")  # Most of that work needs no lock.
            if _soon(self._lock) and _soon(lambda: self._checkpoint("PASSIVE")):
                break
            self._locker.rollback()
        try:
            yield
        finally:
            # Any commit makes the others drop their cached pages, from which they would write the old bytes back.
            [(version,)] = self._locker.execute("PRAGMA user_version")
            self._locker.execute(f"PRAGMA user_version = {version}")
            self._locker.commit()

    def _lock(self) -> bool:
        try:
            self._locker.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
        return self._locker.in_transaction

    def _checkpoint(self, mode: str) -> bool:
        """Whether the whole log is now in the file. A reader of an older state prevents that."""
        [(busy, frames, copied)] = self._checkpointer.execute(f"PRAGMA wal_checkpoint({mode})")
        if not busy and frames < 0:  # It has no log, so a writer would not be the only one to lock it.
            raise _Stop(Result.UNKNOWN_LAYOUT)
        return not busy and frames == copied

    def finds(self, text: bytes) -> bool:
        offsets = range(0, os.fstat(self._file).st_size, _SEARCHED_AT_ONCE)
        return any(text in os.pread(self._file, _SEARCHED_AT_ONCE + len(text), each).lower() for each in offsets)


def _tries() -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        print(flush=True)
        time.sleep(_REST)
        yield
    raise _Stop(Result.BUSY)


def _soon(attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _TURN
    while not (has_worked := attempt()) and time.monotonic() < deadline:
        time.sleep(0.0005)
    return has_worked


def main(path: str, text: bytes) -> Result:
    with (
        Path(path).open("r+b", buffering=0) as file,  # First, so that it is closed last.
        closing(sqlite3.connect(path, isolation_level=None)) as locker,
        closing(sqlite3.connect(path, isolation_level=None, timeout=2 * _TURN)) as checkpointer,
    ):
        locker.executescript("SELECT 1 FROM sqlite_master; PRAGMA busy_timeout = 0")
        sweeper = Sweeper(file.fileno(), locker, checkpointer)
        try:
            for _ in range(_MOST_SWEEPS):  # Between turns, a write may move a page to where the sweep has been.
                sweeper.sweep()
                if not (text and sweeper.finds(text.lower())):
                    return Result.CLEAN
        except _Stop as stop:
            return stop.result
        return Result.STILL_THERE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.stdin.buffer.read()))

"""Short turns under SQLite's write lock, in which the file alone holds the whole database and nobody else writes to it.

Before 3.51.3, SQLite can lose a commit that restarts the log just as a checkpoint begins, if the checkpoint before it
was complete (sqlite.org/wal.html#walresetbug). So we checkpoint only while we hold the write lock, and never with
TRUNCATE, which goes on without that lock if it is taken.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

TURN = 0.1  # Seconds of work under the lock.
_WAIT = 0.3  # Seconds to wait for the lock, and then for the readers of an older state.
_REST = 0.11  # A sign-in tries the lock only every 100 ms.
_POLL_INTERVAL = 0.001
_LOG_HEADERS = 32 + 24  # Bytes before the log's first page.


class Turns:
    def __init__(self, path: str, writer: sqlite3.Connection, checkpointer: sqlite3.Connection) -> None:
        self._path, self._writer, self._checkpointer = path, writer, checkpointer
        self._rest_until = 0.0

    def pragma(self, statement: str) -> int:
        rows = self._writer.execute(f"PRAGMA {statement}").fetchall()
        return int(rows[0][0]) if rows and rows[0] else 0

    def take(self, work: Callable[[], object]) -> bool:
        """Do the work and commit it. Return False, with nothing done, if a long write or a long read is in the way."""
        time.sleep(max(0.0, self._rest_until - time.monotonic()))
        try:
            if not (_soon(self._begin) and _soon(self._checkpoint)):
                return False
            work()
            # Any commit makes the other connections drop the pages that they have cached.
            self.pragma(f"user_version = {self.pragma('user_version')}")
            self._writer.commit()
            return True
        finally:
            self._writer.rollback()
            self._rest_until = time.monotonic() + _REST

    def empty_log(self) -> bool:
        """Try once to cut the log down to the one page of an empty commit, and return whether that worked."""

        def begin_afresh() -> None:
            # A commit restarts the log only if it began after the checkpoint, and so did every reader.
            self._writer.rollback()
            if not _soon(self._begin):
                raise TimeoutError
            time.sleep(TURN)

        try:
            is_done = self.take(begin_afresh)
        except TimeoutError:
            return False
        return is_done and Path(f"{self._path}-wal").stat().st_size == _LOG_HEADERS + self.pragma("page_size")

    def _begin(self) -> bool:
        try:
            self._writer.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
        return self._writer.in_transaction

    def _checkpoint(self) -> bool:
        [(busy, pages, copied)] = self._checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)")
        return not busy and copied == pages


@contextmanager
def turns_at(path: str) -> Iterator[Turns]:
    with (
        closing(sqlite3.connect(path, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, isolation_level=None)) as checkpointer,
    ):
        checkpointer.execute("PRAGMA synchronous=FULL")
        writer.executescript(
            "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=0;"
            "PRAGMA wal_autocheckpoint=0; PRAGMA busy_timeout=0"
        )
        yield Turns(path, writer, checkpointer)


def is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _soon(succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _WAIT
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL)
    return True

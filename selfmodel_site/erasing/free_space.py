"""Clearing the old copies of rows that SQLite keeps in free pages, in the gaps of other pages, and in its log.

`secure_delete` would miss the copies that a page split leaves, and any copies made before it was turned on.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

_PATIENCE = 60  # Seconds.
_REST = 0.05


class StillInUse(Exception):
    pass


def clear_free_space(path: str) -> Iterator[int]:
    """Vacuum the file and empty its log, yielding during waits. Writers wait for the vacuum, but never for a reader."""
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0.1)) as database:
        for step in (_rewrite, _empty_log):
            deadline = time.monotonic() + _PATIENCE
            while not step(database):
                if time.monotonic() > deadline:
                    raise StillInUse
                time.sleep(_REST)
                yield 0


def _rewrite(database: sqlite3.Connection) -> bool:
    try:
        database.execute("VACUUM")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _empty_log(database: sqlite3.Connection) -> bool:
    """Truncate the write-ahead log, and return whether that worked. Copy its pages first, which needs no lock."""
    database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    [(is_busy, *_)] = database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_busy

"""Finding SQLite's file, telling whether another process has it open, and making it able to shrink."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection

from selfmodel_site.storage.turns import is_busy

logger = logging.getLogger(__name__)

_INCREMENTAL = 2
_SMALL = 20_000_000  # Bytes that are rewritten in well under a second.


def sqlite_file() -> str:
    """Return the path of the database, or "" if it is not a file."""
    has_file = connection.vendor == "sqlite" and not connection.is_in_memory_db()  # type: ignore[attr-defined]
    return str(connection.settings_dict["NAME"]) if has_file else ""


def is_open_elsewhere(path: str) -> bool:
    """Every connection holds a shared lock for as long as it is open, and a server's connections stay open."""
    connection.close()
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0.2)) as database:
        try:
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if is_busy(error):
                return True
            raise
    return False


def make_shrinkable(path: str) -> bool:
    """Turn on `auto_vacuum`, unless that would hold up a server, and return whether it is on.

    That takes one VACUUM, which also clears whatever was deleted before `secure_delete` was on.
    """
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        if database.execute("PRAGMA auto_vacuum").fetchall() == [(_INCREMENTAL,)]:
            return True
    if Path(path).stat().st_size > _SMALL and is_open_elsewhere(path):
        return False
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        try:
            database.executescript(
                f"PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA auto_vacuum={_INCREMENTAL}; VACUUM"
            )
        except sqlite3.OperationalError as error:
            logger.warning("SQLite's file cannot shrink until it is rewritten. The next start tries again: %s", error)
            return False
    return True

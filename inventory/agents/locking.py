"""The transaction in which every write of an agent's data happens.

Holding the agent's lock covers its domains, hosts and ids at once, so there is no lock order to get wrong.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import InternalError, OperationalError, connection, transaction

from inventory.models import Agent

NO_AGENT = 0  # For a write that is no one agent's. On SQLite it still has to wait its turn.
BRIEF_WAIT = 0.05
_POLL_INTERVAL = 0.0003
_READ_ONLY, _LOCK_TIMEOUT = "25006", "55P03"  # PostgreSQL's codes for these errors.
_WHOLE_DATABASE = 0  # SQLite has one lock for all agents.

# Locks that the last write waited for in vain, as it does behind a frozen server. The next writes give up quickly,
# which leaves this process's threads free for readers.
_stalled: set[int] = set()
_sqlite_turn = threading.Lock()


@contextmanager
def writing(agent_id: int, *, patient: bool = True) -> Iterator[None]:
    """Commit the block as a whole, as the agent's only writer. Raises OperationalError if the wait is too long."""
    sqlite = connection.vendor == "sqlite"
    lock = _WHOLE_DATABASE if sqlite else agent_id
    patience = settings.WRITE_PATIENCE if patient and lock not in _stalled else BRIEF_WAIT
    began = time.monotonic()
    try:
        with _sqlite_write(patience) if sqlite else _postgresql_write({agent_id}, patience):
            _stalled.discard(lock)
            yield
    except OperationalError:
        if time.monotonic() - began >= settings.WRITE_PATIENCE:
            _stalled.add(lock)
        raise


class Busy(Exception):
    """A row that the write needed is locked. Nothing is stored."""


@contextmanager
def writing_unless_busy(agent_ids: set[int]) -> Iterator[set[int]]:
    """As the only writer of those agents that it yields: the ones that nobody else is writing for.

    It waits for no agent's lock, so it may hold several. On SQLite it waits for the one lock, which covers them all.
    """
    if connection.vendor == "sqlite":
        with writing(NO_AGENT):
            yield agent_ids
        return
    try:
        with _postgresql_write(agent_ids, BRIEF_WAIT, skip_locked=True) as locked:
            _stalled.difference_update(locked)
            yield locked
    except OperationalError as error:
        if _code_of(error) == _LOCK_TIMEOUT:
            raise Busy from error
        raise


def _code_of(error: Exception) -> str | None:
    return getattr(error.__cause__, "sqlstate", None)


@contextmanager
def _postgresql_write(agent_ids: set[int], patience: float, *, skip_locked: bool = False) -> Iterator[set[int]]:
    lock = f"SELECT id FROM {Agent._meta.db_table} WHERE id = ANY(%s) FOR NO KEY UPDATE"
    lock += " SKIP LOCKED" if skip_locked else ""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = %s; {lock}", [round(patience * 1000), list(agent_ids)])
            yield {agent_id for (agent_id,) in cursor.set_result(-1)}
    except InternalError as error:
        if _code_of(error) != _READ_ONLY:
            raise
        connection.close()  # After a failover, only a new connection finds the new primary.
        raise OperationalError("the database is read-only") from error


@contextmanager
def _sqlite_write(patience: float) -> Iterator[None]:
    with ExitStack() as stack:
        if connection.in_atomic_block:
            stack.enter_context(transaction.atomic())
        else:
            deadline = time.monotonic() + patience
            if not _sqlite_turn.acquire(timeout=patience):
                raise OperationalError("the database is busy with another write")
            stack.callback(_sqlite_turn.release)
            _begin_by(deadline, stack)
        yield


def _begin_by(deadline: float, stack: ExitStack) -> None:
    # SQLite's own wait backs off to 100 ms, so a busy process starves the others. Poll at an even pace instead.
    connection.ensure_connection()
    database: sqlite3.Connection = connection.connection
    database.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                return stack.enter_context(transaction.atomic())
            except OperationalError as error:
                if "locked" not in str(error):
                    raise
                if time.monotonic() > deadline:
                    raise OperationalError("the database is busy with another write") from None
                time.sleep(_POLL_INTERVAL)
    finally:
        database.execute(f"PRAGMA busy_timeout = {settings.WRITE_PATIENCE * 1000:.0f}")

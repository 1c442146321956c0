"""The transaction and lock under which an agent's data is written.

An agent's lock covers its domains, hosts and ids at once. No write waits for the locks of two agents, so there is no
lock order to get wrong.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, transaction

from inventory.models import Agent

NO_AGENT = 0  # No agent has this id, so a write for this id locks no agent.
BRIEF_WAIT = 0.05
_POLL_INTERVAL = 0.0003
_READ_ONLY, _LOCK_TIMEOUT = "25006", "55P03"  # PostgreSQL's codes for these errors.

# The locks on which the last wait timed out, as happens behind a frozen server. Later writes give up on these locks
# quickly, which leaves this process's threads free for readers.
_stalled: set[int] = set()
_sqlite_turn = threading.Lock()


class Busy(OperationalError):
    """Another write held a lock for too long. Nothing was stored."""

    def __init__(self) -> None:
        super().__init__("the database is busy with another write")


@contextmanager
def writing(*agent_ids: int, patient: bool = True, skip_locked: bool = False) -> Iterator[set[int]]:
    """Run the block in one transaction that holds the agents' write locks, and yield the ids of those agents.

    To write for several agents, pass `skip_locked`: an agent that another write has locked is left out, not waited for.
    SQLite has one lock for all agents, so there every write waits its turn and no agent is left out.
    """
    is_sqlite = connection.vendor == "sqlite"
    locks = {NO_AGENT} if is_sqlite else set(agent_ids or [NO_AGENT])
    is_brief = not patient or locks & _stalled or (skip_locked and not is_sqlite)
    patience = BRIEF_WAIT if is_brief else settings.WRITE_PATIENCE
    began = time.monotonic()
    try:
        with _sqlite_write(patience) if is_sqlite else _postgresql_write(locks, patience, skip_locked) as skipped:
            _stalled.difference_update(locks - skipped)
            yield set(agent_ids) - skipped
    except Busy:
        if time.monotonic() - began >= settings.WRITE_PATIENCE:
            _stalled.update(locks)
        raise


@contextmanager
def _postgresql_write(agent_ids: set[int], patience: float, skip_locked: bool) -> Iterator[set[int]]:
    """Begin a transaction, lock the agents' rows, and yield the ids of the agents that were skipped."""
    lock = f"SELECT id FROM {Agent._meta.db_table} WHERE id = ANY(%s) FOR NO KEY UPDATE"
    lock += " SKIP LOCKED" if skip_locked else ""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = %s; {lock}", [round(patience * 1000), list(agent_ids)])
            yield agent_ids - {agent_id for (agent_id,) in cursor.set_result(-1)} if skip_locked else set()
    except DatabaseError as error:
        state = getattr(error.__cause__, "sqlstate", None)
        if state == _LOCK_TIMEOUT:
            raise Busy from error
        if state == _READ_ONLY:
            connection.close()  # After a failover, only a new connection finds the new primary.
            raise OperationalError("the database is read-only") from error
        raise


@contextmanager
def _sqlite_write(patience: float) -> Iterator[set[int]]:
    with ExitStack() as stack:
        if connection.in_atomic_block:
            stack.enter_context(transaction.atomic())
        else:
            deadline = time.monotonic() + patience
            if not _sqlite_turn.acquire(timeout=patience):
                raise Busy
            stack.callback(_sqlite_turn.release)
            _begin_by(deadline, stack)
        yield set()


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
                    raise Busy from None
                time.sleep(_POLL_INTERVAL)
    finally:
        database.execute(f"PRAGMA busy_timeout = {settings.WRITE_PATIENCE * 1000:.0f}")

"""Consistent reads, PostgreSQL's limit on a silent transaction, and telling an outage from a fault."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.http import HttpRequest

R = TypeVar("R")

# PostgreSQL's SQLSTATE prefixes for errors of connection, sign-in, deadlock, resources, lock wait, shutdown or disk.
_OUTAGE_STATES = ("08", "25", "28", "40", "53", "55P03", "57", "58")


def is_outage(error: BaseException | None) -> bool:
    """Whether the database is down, busy or full, so that the same work may succeed later.

    Both drivers also raise OperationalError for a statement that is wrong or too complex, which is a fault of ours.
    """
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    cause = error.__cause__
    if cause and getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        # After a full disk, the rollback to a savepoint fails with this code, so judge by the error before it.
        return is_outage(cause.__context__)
    state = getattr(cause, "sqlstate", None)
    return state is None or state.startswith(_OUTAGE_STATES)


@contextmanager
def consistent_read(*, patient: bool = False) -> Iterator[None]:
    """Read the database as it was at one moment, without blocking writers. An enclosing transaction is used as it is.

    A `patient` read may pause for any length of time between statements, for example to write to a slow disk.
    """
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        with ExitStack() as stack:
            _begin_deferred(stack)
            yield
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            if patient:
                cursor.execute(silence_limit(0))
            yield


def silence_limit(seconds: float) -> str:
    """Return SQL that makes PostgreSQL end this transaction if we stop sending or reading for `seconds` (0: never)."""
    limit = round(seconds * 1000)
    return f"SET LOCAL idle_in_transaction_session_timeout = {limit}; SET LOCAL tcp_user_timeout = {limit}"


def reads_consistently(view: Callable[..., R]) -> Callable[..., R]:
    """Decorate a view so that a GET runs inside `consistent_read`. The view must write nothing on a GET."""

    @wraps(view)
    def reading(request: HttpRequest, *args: Any, **kwargs: Any) -> R:
        with consistent_read() if request.method == "GET" else nullcontext():
            return view(request, *args, **kwargs)

    return reading


def _begin_deferred(stack: ExitStack) -> None:
    # Our other transactions are IMMEDIATE, and so take SQLite's write lock as they begin.
    connection.ensure_connection()
    sqlite: Any = connection
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        stack.enter_context(transaction.atomic())
    finally:
        sqlite.transaction_mode = usual

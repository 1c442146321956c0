"""Consistent reads, PostgreSQL's limit on a silent transaction, and telling an outage from a fault."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.http import HttpRequest

R = TypeVar("R")

# PostgreSQL's classes of error for a connection, sign-in, deadlock, resource, lock wait, shutdown or disk.
_OUTAGE_STATES = ("08", "25", "28", "40", "53", "55P03", "57", "58")


def is_outage(error: BaseException | None) -> bool:
    """Whether the database is down, busy or full, so that the same work may succeed later.

    Both drivers also raise OperationalError for a statement that is wrong or too complex, which is a fault of ours.
    """
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    cause = error.__cause__
    if cause and getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return is_outage(cause.__context__)  # After a full disk, the rollback to a savepoint fails in this way.
    state = getattr(cause, "sqlstate", None)
    return state is None or state.startswith(_OUTAGE_STATES)


@contextmanager
def consistent_read(*, patient: bool = False) -> Iterator[None]:
    """Read the database as it was at one moment, holding up no writer. Inside a transaction, that one's view holds.

    A `patient` one may wait as long as it likes between statements, as for a slow disk.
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
    """SQL that has PostgreSQL end this transaction if we send nothing, or read nothing, for so long. 0 is no limit."""
    limit = round(seconds * 1000)
    return f"SET LOCAL idle_in_transaction_session_timeout = {limit}; SET LOCAL tcp_user_timeout = {limit}"


def reads_consistently(view: Callable[..., R]) -> Callable[..., R]:
    """Answer a GET from one moment's view. The view must then write nothing."""

    @wraps(view)
    def reading(request: HttpRequest, *args: Any, **kwargs: Any) -> R:
        with consistent_read() if request.method == "GET" else nullcontext():
            return view(request, *args, **kwargs)

    return reading


def _begin_deferred(stack: ExitStack) -> None:
    # Every other transaction takes SQLite's write lock as it begins.
    connection.ensure_connection()
    sqlite: Any = connection
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        stack.enter_context(transaction.atomic())
    finally:
        sqlite.transaction_mode = usual

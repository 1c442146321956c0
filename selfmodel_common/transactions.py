"""The transaction for a long read, and how long a transaction may keep PostgreSQL waiting."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from typing import Any, TypeVar

from django.db import connection, transaction
from django.http import HttpRequest

R = TypeVar("R")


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

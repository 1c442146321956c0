"""The transaction for a long read."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from typing import Any, TypeVar

from django.db import connection, transaction
from django.http import HttpRequest

R = TypeVar("R")


@contextmanager
def consistent_read() -> Iterator[None]:
    """Read the database as it was at one moment, holding up no writer. Inside a transaction, that one's view holds."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        with ExitStack() as stack:
            _begin_deferred(stack)
            yield
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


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

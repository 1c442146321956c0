"""PostgreSQL, where a frozen server keeps no lock, and nothing outlives a transaction, as PgBouncer requires."""

import selectors
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from types import TracebackType
from typing import Any, Self

from django.conf import settings
from django.db import Error, OperationalError, transaction
from django.db.backends.postgresql import base, schema
from django.db.backends.utils import debug_transaction
from django.db.utils import DatabaseErrorWrapper
from psycopg.errors import IdleInTransactionSessionTimeout
from psycopg.pq import TransactionStatus

from selfmodel_common.backends.postgresql.statements import Statements
from selfmodel_common.transactions import silence_limit

_TRUST = 1  # Seconds for which one answer shows that a connection is alive.


def _begin() -> str:
    return f"BEGIN; {silence_limit(settings.TRANSACTION_SILENCE)}"


class _SchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        super().__enter__()
        if self.connection.in_atomic_block:
            with self.connection.cursor() as cursor:
                cursor.execute(silence_limit(settings.MIGRATION_SILENCE))
        return self


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = _SchemaEditor

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.statements = Statements(self.connection)
        self._trusted_until = 0.0

    def is_usable(self) -> bool:
        """Asked before each request. One that has just answered is spared a round trip, unless it was hung up on."""
        if time.monotonic() < self._trusted_until and not self.errors_occurred and self._is_quiet():
            return True
        self._trusted_until = time.monotonic() + _TRUST
        return super().is_usable()

    def _is_quiet(self) -> bool:
        if self.connection is None or self.connection.closed:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            return not selector.select(0)

    @contextmanager
    def atomic_with(self, opening: str) -> Iterator[list[Any]]:
        """Like `atomic`, but the SQL shares the round trip of BEGIN. It yields the rows of its last statement."""
        if not self.get_autocommit():
            with transaction.atomic(self.alias):
                yield self._last_rows(opening)
            return
        try:
            rows = self._last_rows(f"{_begin()}; {opening}")
        except BaseException:
            with suppress(Error):
                self.rollback()
            raise
        with transaction.atomic(self.alias):
            yield rows

    def _last_rows(self, sql: str) -> list[Any]:
        with self.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.cursor.set_result(-1).fetchall())

    def _start_transaction_under_autocommit(self) -> None:
        """How `atomic` begins, unless `atomic_with` has."""
        if self.connection.info.transaction_status != TransactionStatus.INTRANS:
            with debug_transaction(self, "BEGIN"), self.wrap_database_errors:
                self.connection.execute(_begin())

    def chunked_cursor(self) -> Any:
        """Outside a transaction, `iterator()` fetches all its rows at once."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def create_cursor(self, name: str | None = None) -> Any:
        if name:  # Django's own would be declared WITH HOLD, since psycopg did not send the BEGIN.
            return base.ServerSideCursor(self.connection, name=name, scrollable=False)  # type: ignore[call-arg]
        return super().create_cursor()

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)


class _Errors(DatabaseErrorWrapper):
    wrapper: DatabaseWrapper

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, IdleInTransactionSessionTimeout):  # An outage to try again after, and no internal error.
            self.wrapper.errors_occurred = True
            raise OperationalError("this server stalled, so the database rolled its transaction back") from error
        super().__exit__(kind, error, traceback)

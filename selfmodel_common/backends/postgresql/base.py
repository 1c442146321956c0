"""A PostgreSQL backend in which a frozen server keeps no lock and, for PgBouncer, nothing outlives a transaction."""

from functools import cached_property
from types import TracebackType
from typing import Any, Self

from django.conf import settings
from django.db import OperationalError
from django.db.backends.postgresql import base, schema
from django.db.backends.utils import debug_transaction
from django.db.utils import DatabaseErrorWrapper
from psycopg import adapters
from psycopg.errors import IdleInTransactionSessionTimeout
from psycopg.pq import Format

from selfmodel_common.backends.postgresql.statements import Statements
from selfmodel_common.transactions import silence_limit

_LOADER_OF_TIMES: Any = adapters.get_loader(adapters.types["timestamptz"].oid, Format.TEXT)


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
        # Django's loader is written in Python. This one is in C, and gives the session's zone, which is UTC.
        self.connection.adapters.register_loader("timestamptz", _LOADER_OF_TIMES)

    def _start_transaction_under_autocommit(self) -> None:
        """Begin the transaction for `atomic`. The silence limit is sent with BEGIN, so it costs no round trip."""
        with debug_transaction(self, "BEGIN"), self.wrap_database_errors:
            self.connection.execute(f"BEGIN; {silence_limit(settings.TRANSACTION_SILENCE)}")

    def chunked_cursor(self) -> Any:
        """Stream only inside a transaction. Outside a transaction, `iterator()` fetches all its rows at once."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def create_cursor(self, name: str | None = None) -> Any:
        if name:  # Django would declare the cursor WITH HOLD, since psycopg did not send the BEGIN.
            return base.ServerSideCursor(self.connection, name=name, scrollable=False)  # type: ignore[call-arg]
        return self.connection.cursor()

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)


class _Errors(DatabaseErrorWrapper):
    wrapper: DatabaseWrapper

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # Report this as an outage, which is worth a retry, and not as an internal error.
        if isinstance(error, IdleInTransactionSessionTimeout):
            self.wrapper.errors_occurred = True
            raise OperationalError("this server stalled, so the database rolled its transaction back") from error
        super().__exit__(kind, error, traceback)

"""Running SQL. On PostgreSQL a round trip costs more than a small statement, so statements can share a round trip."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.expressions import RawSQL

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]

_MANY_ROWS = 20

# Django converts only the type "bool", and a migration declared some columns with this name for it.
sqlite3.register_converter("boolean", b"1".__eq__)


class ArrayText(str):
    """A PostgreSQL array that is already written out."""


class Statement(Generic[T]):
    """SQL that runs once: in `run_together`, or else when its result is first read. Empty SQL gives no rows."""

    def __init__(self, sql: str, values: Sequence[object], shape: Callable[[Rows], T]) -> None:
        self.sql, self.values, self._shape = sql, values, shape
        self.has_run = False
        if not sql:
            self.receive([])

    def receive(self, rows: Rows) -> None:
        self._result, self.has_run = self._shape(rows), True

    @property
    def result(self) -> T:
        if not self.has_run:
            run_together(self)
        return self._result


def query(sql: str, *values: object) -> Rows:
    return Statement(sql, values, list).result


def run_together(*statements: Statement[Any]) -> None:
    """Run the statements in order. PostgreSQL gets them in one round trip, as a single message and not a pipeline."""
    if not (waiting := [each for each in dict.fromkeys(statements) if not each.has_run]):
        return
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            for each in waiting:
                cursor.execute(each.sql, [as_text(v) if isinstance(v, datetime) else v for v in each.values])
                each.receive(_in_utc(cursor.cursor.fetchall()))
        else:
            calls = "; ".join(connection.statements.call_of(each.sql, each.values) for each in waiting)
            cursor.execute(calls, [value for each in waiting for value in each.values])
            for each in waiting:
                each.receive(cursor.cursor.fetchall() if cursor.cursor.pgresult.nfields else [])
                cursor.cursor.nextset()


def as_text(time: datetime | None) -> str | None:
    """Return the time as Django stores it in SQLite: as text in UTC, without the offset."""
    return None if time is None else time.astimezone(UTC).isoformat(" ")[:-6]


def _in_utc(rows: Rows) -> Rows:
    """SQLite's times come without a zone. In a long result, it is quicker to look for them by column."""
    if len(rows) < _MANY_ROWS:
        return [_zoned(row) for row in rows]
    columns = (_zoned(own) if datetime in map(type, own) else own for own in zip(*rows, strict=True))
    return list(zip(*columns, strict=True))


def _zoned(values: Sequence[Any]) -> list[Any]:
    # `replace` takes three times as long as `combine`.
    return [datetime.combine(each, each.time(), UTC) if type(each) is datetime else each for each in values]


def marks(count: int) -> str:
    return ", ".join(["%s"] * count)


def id_list(ids: Iterable[int]) -> RawSQL:
    """Write out ids for a filter's `__in`. The ORM takes longer to prepare a thousand values than the query takes."""
    return RawSQL(", ".join([f"{each:d}" for each in ids]) or "NULL", [])

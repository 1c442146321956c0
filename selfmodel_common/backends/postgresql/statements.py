"""Prepared statements. PostgreSQL takes longer to plan a write's queries than to run them."""

import time
from collections.abc import Sequence
from datetime import datetime

from psycopg import Connection

from selfmodel_common.sql.statements import ArrayText

_MOST_PARAMETERS = 20  # A statement with a long list of parameters seldom recurs with the same length.
_PLAN_LIFETIME = 5  # Seconds. A plan made for a small table must be dropped as the table grows.


class Statements:
    """The prepared statements of one connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._calls: dict[object, str] = {}
        self._planned_at = time.monotonic()
        # A pooler reports a made-up process id. Behind a pooler, the next transaction may go to another session.
        self._is_direct = connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)

    def call_of(self, sql: str, values: Sequence[object]) -> str:
        """Return an EXECUTE of the prepared statement, which takes the same values, or else `sql` unchanged.

        A statement with an array is never prepared, since the best plan depends on the array's length.
        """
        has_array = any(isinstance(value, list | ArrayText) for value in values)
        if not self._is_direct or not 0 < len(values) <= _MOST_PARAMETERS or has_array:
            return sql
        if time.monotonic() > self._planned_at + _PLAN_LIFETIME:
            self._connection.execute("DISCARD PLANS")
            self._planned_at = time.monotonic()
        types = ", ".join(map(_type_of, values))
        if (key := (sql, types)) not in self._calls:
            statement = f"statement{len(self._calls)}"
            numbered = sql % tuple(f"${number + 1}" for number in range(len(values)))
            self._connection.execute(f"PREPARE {statement}({types}) AS {numbered}")
            self._calls[key] = f"EXECUTE {statement}({', '.join(['%s'] * len(values))})"
        return self._calls[key]


def _type_of(value: object) -> str:
    """Return the type that the value would have as a literal. With no type, PostgreSQL takes `SELECT $1` for text."""
    match value:
        case bool():
            return "boolean"
        case int():
            return "integer" if abs(value) < 2**31 else "bigint"
        case float():
            return "double precision"
        case datetime():
            return "timestamptz"
    return "unknown"

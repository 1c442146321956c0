"""Prepared statements. PostgreSQL takes longer to plan a write's queries than to run them."""

import time
from collections.abc import Sequence
from datetime import datetime

from psycopg import Connection

_MOST_PARAMETERS = 20  # A long list seldom comes twice in the same length.
_PLAN_LIFETIME = 5  # Seconds. A plan that suited a small table must not outlast its growth.


class Statements:
    """Those of one connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._calls: dict[object, str] = {}
        self._planned_at = time.monotonic()
        # A pooler greets with a made-up id. Behind one, the next transaction may go to another session.
        self._is_direct = connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)

    def call_of(self, sql: str, values: Sequence[object]) -> str:
        """SQL that does the same, with the same values. A plan for an array depends on its length, so none is kept."""
        has_array = any(isinstance(value, list) for value in values)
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
    """The type that it would have if it stood in the SQL. Left to itself, PostgreSQL takes `SELECT $1` for text."""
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

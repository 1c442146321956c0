"""Prepared statements. PostgreSQL takes longer to plan a write's queries than to run them."""

import re
import time

from psycopg import Connection

_PARAMETER = re.compile(r"%\(\w+\)s")
_MOST_PARAMETERS = 20  # A long list seldom comes twice in the same length.
_PLAN_LIFETIME = 5  # Seconds. A plan that suited a small table must not outlast its growth.


class Statements:
    """Those of one connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._calls: dict[str, str] = {}
        self._planned_at = time.monotonic()
        # A pooler greets with a made-up id. Behind one, the next transaction may go to another session.
        self._is_direct = connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)

    def call_of(self, sql: str, parameter_count: int) -> str:
        """SQL that does the same, with the same named parameters."""
        if not self._is_direct or not 0 < parameter_count <= _MOST_PARAMETERS:
            return sql
        if time.monotonic() > self._planned_at + _PLAN_LIFETIME:
            self._connection.execute("DISCARD PLANS")
            self._planned_at = time.monotonic()
        if sql not in self._calls:
            name, marks = f"statement{len(self._calls)}", list(dict.fromkeys(_PARAMETER.findall(sql)))
            numbered = _PARAMETER.sub(lambda mark: f"${marks.index(mark[0]) + 1}", sql)
            self._connection.execute(f"PREPARE {name} AS {numbered}", ())
            self._calls[sql] = f"EXECUTE {name}({', '.join(marks)})"
        return self._calls[sql]

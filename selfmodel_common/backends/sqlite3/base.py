"""A SQLite backend that lifts SQLite's limit on parameters, which is 999 before version 3.32 and 32,766 since."""

from collections.abc import Mapping
from sqlite3 import SQLITE_LIMIT_VARIABLE_NUMBER
from typing import Any

from django.db.backends.sqlite3 import base, features


class _Features(features.DatabaseFeatures):
    # Otherwise `prefetch_related` joins its ids with OR, and SQLite refuses a thousand ORs.
    supports_tuple_lookups = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = _Features

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_Cursor)


class _Cursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        if not params or len(params) <= self.connection.getlimit(SQLITE_LIMIT_VARIABLE_NUMBER):
            return super().execute(query, params)
        if isinstance(params, Mapping):
            return super().execute(query % {name: self._literal(value) for name, value in params.items()})
        return super().execute(query % tuple(map(self._literal, params)))

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and "%%" not in query:  # Django's own scan takes longer than a small query does.
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)

    def _literal(self, value: object) -> str:
        """Return the value as an SQL literal. SQLite does the quoting, after the same adapters as for a parameter."""
        if isinstance(value, str) and "\0" in value:  # quote() would stop at the NUL.
            return f"({' || char(0) || '.join(map(self._literal, value.split(chr(0))))})"
        return str(self.connection.execute("SELECT quote(?)", [value]).fetchone()[0])

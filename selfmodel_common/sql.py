"""Fast queries for the write path, where building a queryset takes several times as long as running it.

A query is still written as a queryset, so it shares the models' rules, but is compiled only once.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from pydantic_core import to_json

M = TypeVar("M", bound=Model)


class Param(Expression):
    """Stands for a value that a `CompiledQuery` gets when it runs: a set for `__in`, or else a single one."""

    output_field = Field()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "(%s)", [self]


class CompiledQuery:
    """Wraps a function that builds a `values_list` queryset. Call it with a value for each `Param`."""

    def __init__(self, build: Callable[[], QuerySet[Any, Any]]) -> None:
        self._build = build

    @cached_property
    def _compiled(self) -> tuple[str, tuple[Any, ...]]:
        return self._build().query.sql_with_params()

    def __call__(self, **values: object) -> Sequence[Sequence[Any]]:
        sql, slots = self._compiled
        given = (values[slot.name] if isinstance(slot, Param) else slot for slot in slots)
        groups = [value if isinstance(value, set) else [value] for value in given]
        if not all(groups):
            return []
        return query(sql % tuple(_marks(len(group)) for group in groups), [each for group in groups for each in group])


@cache
def columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def instances_by_key(model: type[M], rows: Iterable[Sequence[Any]]) -> dict[str, M]:
    """From rows of a key and then `columns_of(model)`. Keys that lead to one row share one instance."""
    instances: dict[int, M] = {}
    columns = columns_of(model)
    return {key: instances.setdefault(row[0], model.from_db(DEFAULT_DB_ALIAS, columns, row)) for key, *row in rows}


def insert_instances(instances: Sequence[Model]) -> None:
    """Store new instances of one model, and give them their ids."""
    if instances:
        model = type(instances[0])
        columns = columns_of(model)[1:]
        rows = [[getattr(instance, column) for column in columns] for instance in instances]
        for instance, new_id in zip(instances, insert_rows(model, columns, rows), strict=True):
            instance.pk = new_id


def update_instances(instances: Collection[Model], columns: Sequence[str]) -> None:
    if instances:
        rows = [[*(getattr(instance, column) for column in columns), instance.pk] for instance in instances]
        update_rows(type(next(iter(instances))), columns, rows)


def insert_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> list[int]:
    table, names = model._meta.db_table, ", ".join(columns)
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        # RETURNING would need SQLite 3.35. With one writer at a time, the ids are consecutive.
        _for_each(f"INSERT INTO {table} ({names}) VALUES ({_marks(len(columns))})", rows)
        [(last_id,)] = query("SELECT last_insert_rowid()", [])
        return list(range(last_id - len(rows) + 1, last_id + 1))
    # As one parameter: psycopg takes longer to fill in thousands than PostgreSQL does to store them.
    sql = f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s) RETURNING id"
    records = to_json([dict(zip(columns, row, strict=True)) for row in rows]).decode()
    return sorted(new_id for (new_id,) in query(sql, [records]))  # Ids rise in the order of the rows.


def update_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Each row holds the columns' values, and then its id."""
    if rows:
        _for_each(f"UPDATE {model._meta.db_table} SET {' = %s, '.join(columns)} = %s WHERE id = %s", rows)


def _for_each(sql: str, rows: Sequence[Sequence[object]]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.executemany(sql, [_for_sqlite(row) if connection.vendor == "sqlite" else list(row) for row in rows])


def query(sql: str, parameters: Iterable[Any]) -> Sequence[Sequence[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute(sql, _for_sqlite(parameters) if sqlite else list(parameters))
        rows: list[Sequence[Any]] = cursor.fetchall()
    return [_from_sqlite(row) for row in rows] if sqlite else rows


# Django keeps SQLite's times as text in UTC, without the offset.
def _for_sqlite(values: Iterable[Any]) -> list[Any]:
    return [v.astimezone(UTC).isoformat(" ")[:-6] if isinstance(v, datetime) else v for v in values]


def _from_sqlite(values: Iterable[Any]) -> list[Any]:
    return [v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in values]


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)

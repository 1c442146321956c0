"""Fast queries for the write path, where building a queryset takes several times as long as running it.

A query is still written as a queryset, so it shares the models' rules, but is compiled only once.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, DateTimeField, Expression, Field, Model, QuerySet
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
    def _compiled(self) -> tuple[str, dict[str, object]]:
        """The SQL and its constants. The parameters are named, which spares a slow scan of the text on SQLite."""
        sql, slots = self._build().query.sql_with_params()
        named = [(slot.name if isinstance(slot, Param) else f"constant{n}", slot) for n, slot in enumerate(slots)]
        constants = {name: slot for name, slot in named if not isinstance(slot, Param)}
        return sql % tuple(f"%({name})s" for name, _ in named), constants

    def __call__(self, **values: object) -> Sequence[Sequence[Any]]:
        sql, constants = self._compiled
        parameters = constants | values
        for name, value in values.items():
            if isinstance(value, set):
                if not value:
                    return []
                members = {f"{name}{n}": each for n, each in enumerate(value)}
                sql = sql.replace(f"%({name})s", ", ".join(f"%({each})s" for each in members))
                del parameters[name]
                parameters |= members
        return query(sql, **parameters)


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
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        # RETURNING would need SQLite 3.35. With one writer at a time, the ids are consecutive.
        _for_each(f"INSERT INTO {table} ({names}) VALUES ({_marks(len(columns))})", model, columns, rows)
        [(last_id,)] = connection.connection.execute("SELECT last_insert_rowid()")
        return list(range(last_id - len(rows) + 1, last_id + 1))
    # As one parameter: psycopg takes longer to fill in thousands than PostgreSQL does to store them.
    source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %(records)s)"
    ids = query(f"INSERT INTO {table} ({names}) {source} RETURNING id", records=_as_json(columns, rows))
    return sorted(new_id for (new_id,) in ids)  # Ids rise in the order of the rows.


def update_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row holds the columns' values, and then its id."""
    if not rows:
        return
    table, connection = model._meta.db_table, connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        _for_each(f"UPDATE {table} SET {' = %s, '.join(columns)} = %s WHERE id = %s", model, columns, rows)
    elif len(rows) == 1:
        values = {f"value{n}": value for n, value in enumerate(rows[0])}
        changes = ", ".join(f"{column} = %({name})s" for column, name in zip(columns, values, strict=False))
        query(f"UPDATE {table} SET {changes} WHERE id = %(value{len(columns)})s RETURNING id", **values)
    else:
        # Never `executemany`: PostgreSQL waits without limit for a server that freezes half way through its pipeline.
        # The planner cannot see into JSON. With the ids beside it, it knows when to use the index.
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {table} AS stored SET {', '.join(f'{column} = given.{column}' for column in columns)}"
                f" FROM json_populate_recordset(NULL::{table}, %s) AS given"
                " WHERE stored.id = given.id AND stored.id = ANY(%s)",
                [_as_json([*columns, "id"], rows), [row[-1] for row in rows]],
            )


def _as_json(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return to_json([dict(zip(columns, row, strict=True)) for row in rows]).decode()


def _for_each(sql: str, model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """On SQLite. It converts by the column, which spares a look at each value."""
    values: list[Iterable[Any]] = list(zip(*rows, strict=True))
    as_text = cache(_for_sqlite) if len(rows) > 1 else _for_sqlite
    for place, column in enumerate(columns if rows else ()):
        if column in _columns_of_kind(model, DateTimeField):
            values[place] = map(as_text, values[place])
        elif column in _columns_of_kind(model, BooleanField):
            values[place] = map(int, values[place])  # For a bool, sqlite3 would first search for an adapter.
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(sql, list(zip(*values, strict=True)))


@cache
def _columns_of_kind(model: type[Model], kind: type) -> set[str]:
    return {field.attname for field in model._meta.concrete_fields if isinstance(field, kind)}


def query(sql: str, **parameters: Any) -> Sequence[Sequence[Any]]:
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.execute(sql, {name: _for_sqlite(value) for name, value in parameters.items()} or None)
            return [_from_sqlite(row) for row in cursor.cursor.fetchall()]
        cursor.execute(connection.statements.call_of(sql, parameters), parameters or None)
        return list(cursor.cursor.fetchall())


# Django keeps SQLite's times as text in UTC, without the offset.
def _for_sqlite(value: object) -> object:
    return value.astimezone(UTC).isoformat(" ")[:-6] if isinstance(value, datetime) else value


def _from_sqlite(values: Iterable[Any]) -> list[Any]:
    return [v.replace(tzinfo=UTC) if type(v) is datetime else v for v in values]


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)

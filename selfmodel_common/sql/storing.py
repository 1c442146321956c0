"""Inserting and updating many rows at once.

PostgreSQL gets the rows as JSON: psycopg takes longer to bind thousands of values than the database to store them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from sqlite3 import SQLITE_LIMIT_VARIABLE_NUMBER
from typing import Any, NamedTuple, Self

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, DateTimeField, JSONField, Model
from pydantic_core import to_json

from selfmodel_common.sql.compiled import columns_of
from selfmodel_common.sql.statements import Rows, Statement, as_text, marks, query, run_together

_ROWS_AT_ONCE = 100  # The most rows in one INSERT on SQLite, and the fewest that PostgreSQL gets by column.


def insert_instances(instances: Sequence[Model]) -> None:
    """Store new instances of one model, and give them their ids."""
    if instances:
        model = type(instances[0])
        for instance, new_id in zip(instances, insert_columns(model, _columns_from(instances)), strict=True):
            instance.pk = new_id


def insert_unless_there(instances: Sequence[Model]) -> None:
    """Store those of one model's instances that break no unique constraint. The instances are left as they are."""
    if not instances:
        return
    model, columns, connection = type(instances[0]), _columns_from(instances), connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        insert = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({marks(len(columns))})"
        with connection.cursor() as cursor:
            cursor.executemany(f"{insert} ON CONFLICT DO NOTHING", _for_sqlite(model, columns))
    else:
        _insert_records_on_postgresql(model, columns, "ON CONFLICT DO NOTHING")


def _columns_from(instances: Sequence[Model]) -> dict[str, list[Any]]:
    return {name: list(map(attrgetter(name), instances)) for name in columns_of(type(instances[0]))[1:]}


def insert_columns(model: type[Model], columns: Mapping[str, Sequence[object]]) -> Sequence[int]:
    """Insert rows given as a list of values per column, and return their ids in order. Call it inside a transaction."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        return _insert_on_sqlite(model, columns)
    if len(next(iter(columns.values()))) >= _ROWS_AT_ONCE:
        return _insert_many_on_postgresql(model, columns)
    return sorted(new_id for (new_id,) in _insert_records_on_postgresql(model, columns, "RETURNING id"))


def _insert_records_on_postgresql(model: type[Model], columns: Mapping[str, Sequence[object]], ending: str) -> Rows:
    table, names = model._meta.db_table, ", ".join(columns)
    source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
    records = _as_json(columns, zip(*columns.values(), strict=True))
    return query(f"INSERT INTO {table} ({names}) {source} {ending}", records)


def _insert_many_on_postgresql(model: type[Model], columns: Mapping[str, Sequence[object]]) -> list[int]:
    """Send one JSON list for each column that varies. Which columns do is seldom the same, so nothing is prepared.

    COPY is no quicker, and PostgreSQL would wait forever in the middle of one for a frozen server.
    """
    connection, alike = connections[DEFAULT_DB_ALIAS], _alike(columns)
    sources: list[str] = []
    values: list[Any] = []
    for name, own in columns.items():
        field = model._meta.get_field(name)
        kind = str(field.db_type(connection)).partition("(")[0]  # A cast to a length would cut a text, unasked.
        sources.append(f"%s::{kind}" if name in alike else f"json_array_elements_text(%s)::{kind}")
        own = _as_json_texts(own) if isinstance(field, JSONField) else own
        values.append(own[0] if name in alike else to_json(own).decode())
    insert = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) SELECT {', '.join(sources)} RETURNING id"
    with connection.cursor() as cursor:
        cursor.execute(insert, values)
        return sorted([new_id for (new_id,) in cursor.fetchall()])


def _alike(columns: Mapping[str, Sequence[object]]) -> list[str]:
    """Return the columns whose rows all have one value, but never the first, so that one is left to make the rows."""
    return [name for name, values in list(columns.items())[1:] if values.count(values[0]) == len(values)]


def _insert_on_sqlite(model: type[Model], columns: Mapping[str, Sequence[object]]) -> range:
    """Insert many rows per statement, since each statement opens every index. A value common to all is bound once."""
    count, alike = len(next(iter(columns.values()))), _alike(columns)
    varied = [name for name in columns if name not in alike]
    shared = list(chain(*_for_sqlite(model, {name: columns[name][:1] for name in alike})))
    rows = _for_sqlite(model, {name: columns[name] for name in varied})
    # OR FAIL leaves any rollback to the transaction, so that SQLite keeps no journal for the statement.
    insert = f"INSERT OR FAIL INTO {model._meta.db_table} ({', '.join([*alike, *varied])})"
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        most = min(_ROWS_AT_ONCE, cursor.cursor.connection.getlimit(SQLITE_LIMIT_VARIABLE_NUMBER) // len(columns))
        whole = count - count % most
        # Leftover rows go in one by one, since each other size would be another statement to compile.
        for size, starts in ((most, range(0, whole, most)), (1, range(whole, count))):
            if starts:
                source = ", ".join([f"({marks(len(varied))})"] * size)
                values = [[*shared, *chain(*rows[start : start + size])] for start in starts]
                cursor.executemany(f"{insert} SELECT {'%s, ' * len(alike)}* FROM (VALUES {source})", values)
        (last_id,) = cursor.execute("SELECT last_insert_rowid()").fetchone()
    return range(last_id - count + 1, last_id + 1)  # With one writer at a time, the ids are consecutive.


class Update(NamedTuple):
    model: type[Model]
    columns: Sequence[str]
    rows: Rows  # Each row holds the columns' values, and then the row's id.

    @classmethod
    def of(cls, model: type[Model], instances: Iterable[Model], columns: Sequence[str]) -> Self:
        return cls(model, columns, list(map(attrgetter(*columns, "id"), instances)))


def update_instances(instances: Collection[Model], columns: Sequence[str]) -> None:
    if instances:
        update_together(Update.of(type(next(iter(instances))), instances, columns))


def update_rows(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    update_together(Update(model, columns, rows))


def update_together(*updates: Update) -> None:
    connection, wanted = connections[DEFAULT_DB_ALIAS], [update for update in updates if update.rows]
    if connection.vendor != "sqlite":
        run_together(*(_update_on_postgresql(*update) for update in wanted))
        return
    with connection.cursor() as cursor:
        for model, columns, rows in wanted:
            values = _for_sqlite(model, dict(zip([*columns, "id"], zip(*rows, strict=True), strict=True)))
            cursor.executemany(_update_of_one(model, columns), values)


def _update_of_one(model: type[Model], columns: Sequence[str]) -> str:
    return f"UPDATE {model._meta.db_table} SET {' = %s, '.join(columns)} = %s WHERE id = %s"


def _update_on_postgresql(model: type[Model], columns: Sequence[str], rows: Rows) -> Statement[int]:
    """Build one UPDATE. `executemany` uses a pipeline, in which PostgreSQL would wait forever for a frozen server."""
    if len(rows) == 1:
        return Statement(_update_of_one(model, columns), rows[0], len)
    table = model._meta.db_table
    # The planner cannot see into JSON. Passing the ids separately lets the planner decide when to use the index.
    sql = (
        f"UPDATE {table} AS stored SET {', '.join(f'{column} = given.{column}' for column in columns)}"
        f" FROM json_populate_recordset(NULL::{table}, %s) AS given WHERE stored.id = given.id AND stored.id = ANY(%s)"
    )
    return Statement(sql, [_as_json([*columns, "id"], rows), [row[-1] for row in rows]], len)


def _as_json(names: Collection[str], rows: Iterable[Sequence[object]]) -> str:
    return to_json([dict(zip(names, row, strict=True)) for row in rows]).decode()


def _as_json_texts(values: Iterable[object]) -> list[str | None]:
    return [None if value is None else to_json(value).decode() for value in values]


def _for_sqlite(model: type[Model], columns: Mapping[str, Sequence[Any]]) -> Rows:
    """Turn columns into rows of SQLite values. Converting whole columns saves checking the type of each value."""
    times, truths = _columns_of_kind(model, DateTimeField), _columns_of_kind(model, BooleanField)
    converted: list[Iterable[Any]] = []
    for name, values in columns.items():
        if name in times:
            converted.append(map({time: as_text(time) for time in set(values)}.__getitem__, values))
        elif name in _columns_of_kind(model, JSONField):
            converted.append(_as_json_texts(values))
        elif name in truths and None not in values:
            converted.append(map(int, values))  # For a bool, sqlite3 would first search for an adapter.
        else:
            converted.append(values)
    return list(zip(*converted, strict=True))


@cache
def _columns_of_kind(model: type[Model], kind: type) -> set[str]:
    return {field.attname for field in model._meta.concrete_fields if isinstance(field, kind)}

"""A query that is written as a queryset, so that it shares the models' rules, but is compiled only once.

Use it only for writes and the prompt block, and where the benchmark shows that a page needs it: the domain page with
its chart, and the audit's rows. Everywhere else, use the ORM.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, Model, QuerySet

from selfmodel_common.sql.statements import ArrayText, Rows, Statement, marks

M = TypeVar("M", bound=Model)
T = TypeVar("T")

_MANY = 100
_ARRAYS = {str: "%s::text[]", int: "%s::bigint[]"}


class Param(Expression):
    """A placeholder for a value that a `CompiledQuery` gets when it runs: a set for `__in`, or else a single value."""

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
    def _compiled(self) -> tuple[str, Sequence[object]]:
        return self._build().query.sql_with_params()

    def __call__(self, **given: object) -> Rows:
        return self.statement(list, **given).result

    def statement(self, shape: Callable[[Rows], T], /, **given: object) -> Statement[T]:
        """Return the statement without running it, for `run_together`. `shape` turns the rows into the result."""
        sql, slots = self._compiled
        values: list[object] = []
        places, is_plain = [], True
        for slot in slots:
            value = given[slot.name] if isinstance(slot, Param) else slot
            if not isinstance(value, set):
                values.append(value)
                places.append("%s")
            elif not value:
                return Statement("", [], shape)
            elif (
                len(value) >= _MANY
                and connection.vendor == "postgresql"
                and (kind := type(next(iter(value)))) in _ARRAYS
            ):
                values.append(_array_of(value))
                places.append(_ARRAYS[kind])
                is_plain = False
            else:
                values += value
                places.append(marks(len(value)))
                is_plain &= len(value) == 1
        if not is_plain:
            sql = (sql.replace("%%", "%%%%") % tuple(places)).replace("IN (%s::", "= ANY(%s::")
        return Statement(sql, values, shape)


def _array_of(values: set[str | int]) -> ArrayText:
    """Write PostgreSQL's array, since psycopg takes longer over a thousand values than the query does."""
    escaped = "\0".join(map(str, values)).replace("\\", "\\\\").replace('"', '\\"')  # No stored text contains a NUL.
    return ArrayText('{"' + escaped.replace("\0", '","') + '"}')


@cache
def columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def instances_by_key(model: type[M], rows: Iterable[Sequence[Any]]) -> dict[str, M]:
    """Build instances by key from rows of `(key, *columns_of(model))`. Keys of the same row share one instance."""
    instances: dict[int, M] = {}
    columns = columns_of(model)
    return {key: instances.setdefault(row[0], model.from_db(DEFAULT_DB_ALIAS, columns, row)) for key, *row in rows}

"""A query that is written as a queryset, so that it shares the models' rules, but is compiled only once.

Use it only for writes and the prompt block, and where the benchmark shows that a page needs it: the domain page with
its chart, and the audit's rows. Everywhere else, use the ORM.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Expression, Field, Model, QuerySet

from selfmodel_common.sql.statements import Rows, Statement, marks

M = TypeVar("M", bound=Model)
T = TypeVar("T")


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
        widths = []
        for slot in slots:
            value = given[slot.name] if isinstance(slot, Param) else slot
            members = value if isinstance(value, set) else (value,)
            if not members:
                return Statement("", [], shape)
            values += members
            widths.append(len(members))
        if len(values) > len(slots):
            sql = sql.replace("%%", "%%%%") % tuple(map(marks, widths))
        return Statement(sql, values, shape)


@cache
def columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def instances_by_key(model: type[M], rows: Iterable[Sequence[Any]]) -> dict[str, M]:
    """Build instances by key from rows of `(key, *columns_of(model))`. Keys of the same row share one instance."""
    instances: dict[int, M] = {}
    columns = columns_of(model)
    return {key: instances.setdefault(row[0], model.from_db(DEFAULT_DB_ALIAS, columns, row)) for key, *row in rows}

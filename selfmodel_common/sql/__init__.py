"""Fast SQL for the write path, where building a queryset takes several times as long as running it."""

from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.sql.statements import Statement, query, run_together
from selfmodel_common.sql.storing import (
    Update,
    insert_columns,
    insert_instances,
    update_instances,
    update_rows,
    update_together,
)

__all__ = [
    "CompiledQuery",
    "Param",
    "Statement",
    "Update",
    "columns_of",
    "insert_columns",
    "insert_instances",
    "instances_by_key",
    "query",
    "run_together",
    "update_instances",
    "update_rows",
    "update_together",
]

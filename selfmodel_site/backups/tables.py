"""Reading and writing the rows of any table, using only its model's metadata."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.migrations.loader import MigrationLoader
from tqdm import tqdm

from selfmodel_site.backups.archive import Chunk, TableRow

# These apps hold sessions and failed sign-ins. A backup that held them could be used to sign in.
APPS_NOT_BACKED_UP = {"sessions", "axes"}
# A restored copy would post deliveries by itself, and submissions matter only to the browsers that sent them.
_TABLES_LEFT_EMPTY = {"reliability.delivery", "selfmodel_site.submission"}
# A backup that held these columns could be used to post to a channel.
_COLUMNS_LEFT_EMPTY = {"reliability.channel": {"url", "signing_secret"}}

_CHUNK_SIZE = 500
_SAME_IN_JSON = (models.BooleanField, models.CharField, models.FloatField, models.IntegerField, models.TextField)


def models_after(loader: MigrationLoader, migrations: list[tuple[str, str]]) -> list[type[models.Model]]:
    """Return a model for each table as these migrations left it, which may differ from the current model."""
    every_model = loader.project_state(migrations).apps.get_models(include_auto_created=True)
    return [model for model in every_model if model._meta.managed and not model._meta.proxy]


def chunks_of(model: type[models.Model]) -> Iterator[Chunk]:
    label = model._meta.label_lower
    if label in _TABLES_LEFT_EMPTY:
        return
    columns = [field.attname for field in _stored_fields(model).values()]
    values = [models.Value("") if name in _COLUMNS_LEFT_EMPTY.get(label, ()) else name for name in columns]
    rows = model._base_manager.order_by("pk").values_list(*values).iterator(_CHUNK_SIZE)
    while some := list(islice(rows, _CHUNK_SIZE)):
        yield Chunk(label, columns, some)


def insert(model: type[models.Model], columns: list[str], rows: list[TableRow]) -> None:
    """Insert the rows with raw SQL. `bulk_create` is several times slower, and would overwrite `auto_now` fields."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [_stored_fields(model)[column] for column in columns]
    for place, field in enumerate(fields):
        if not isinstance(getattr(field, "target_field", field), _SAME_IN_JSON):
            for row in rows:
                row[place] = field.get_db_prep_save(field.to_python(row[place]), connection)
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", rows)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def with_progress(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Yield the chunks, and show a row count if there is a terminal. A scheduled backup stays silent."""
    with tqdm(unit=" rows", delay=1, disable=None, leave=False) as counter:
        for chunk in chunks:
            yield chunk
            counter.update(len(chunk.rows))


def _stored_fields(model: type[models.Model]) -> "dict[str, models.Field[Any, Any]]":
    return {field.attname: field for field in model._meta.local_concrete_fields if not field.generated}

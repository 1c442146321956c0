"""Restoring a backup: rebuild the tables as they were when it was taken, fill them, then run the later migrations."""

from collections.abc import Iterable
from pathlib import Path

from django.apps import apps as installed
from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from selfmodel_site.backups import archive
from selfmodel_site.backups.running_servers import is_in_use
from selfmodel_site.backups.tables import APPS_NOT_BACKED_UP, insert, models_after, with_progress
from selfmodel_site.migrating import migrate_to_latest, migrating_alone, settle
from selfmodel_site.models import SetupLink

# The prefixes of the tables that may hold rows even on a site that nobody has used.
_NOT_DATA = ("django_", Permission._meta.db_table, SetupLink._meta.db_table, *(f"{app}_" for app in APPS_NOT_BACKED_UP))


def restore(path: Path, *, overwrite: bool) -> archive.Header:
    """Restore the backup in one transaction, and return its header."""
    with archive.read(path) as (header, chunks):
        if not set(header.migrations) <= MigrationExecutor(connection).loader.disk_migrations.keys():
            raise archive.from_newer_release(header.release)
        if overwrite and is_in_use():
            raise CommandError("A server or another program is using the database. Stop it, and restore again.")
        with migrating_alone():
            _clear(overwrite)
            _load(_migrate_to(header.migrations), with_progress(chunks))
            migrate_to_latest()
    return header


def _clear(overwrite: bool) -> None:
    tables = _our_tables()
    if not overwrite and any(_has_rows(table) for table in tables if not table.startswith(_NOT_DATA)):
        raise CommandError("The database already holds data. Add --overwrite to replace all of it.")
    cascade = "" if connection.vendor == "sqlite" else " CASCADE"
    _execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}" for table in tables)


def _our_tables() -> list[str]:
    """Find our tables by their name prefixes, since a newer release may have left tables that have no model here."""
    labels = {app for app, _ in MigrationRecorder(connection).applied_migrations()}
    labels |= {model._meta.app_label for model in installed.get_models()}
    prefixes = ("django_", *(f"{label}_" for label in labels))
    return [table for table in connection.introspection.table_names() if table.startswith(prefixes)]


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


def _migrate_to(migrations: list[tuple[str, str]]) -> list[type[Model]]:
    executor = MigrationExecutor(connection, settle)
    loader = executor.loader
    if not set(migrations) <= loader.graph.nodes.keys():  # Some of the migrations have since been squashed.
        loader.replace_migrations = False  # type: ignore[attr-defined]
        loader.build_graph()
    # Target only the last migrations. Django could take an earlier target as a request to migrate backwards.
    needed = {parent.key for key in migrations for parent in loader.graph.node_map[key].parents}
    executor.migrate([key for key in migrations if key not in needed])
    return models_after(loader, migrations)


def _load(stored: list[type[Model]], chunks: Iterable[archive.Chunk]) -> None:
    """Fill the tables. Permissions are loaded like any other rows, so the ids that roles refer to stay right."""
    models = {model._meta.label_lower: model for model in stored}
    # The backup has its own copy of any row that a migration has just made.
    _execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}" for model in stored)
    for chunk in chunks:
        try:
            insert(models[chunk.model], chunk.columns, chunk.rows)
        except (LookupError, TypeError, ValueError, ValidationError) as error:
            raise CommandError(f"The backup is damaged: its rows of {chunk.model} do not fit ({error!r}).") from error
    connection.check_constraints()  # The check comes last, because hosts and snapshots refer to each other.
    _execute(connection.ops.sequence_reset_sql(no_style(), stored))


def _execute(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)

"""Bringing the database's tables up to date, safely when several processes start together."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files import locks
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from selfmodel_common.text import one_line

_ADVISORY_LOCK = 0x5E1F


def migrate() -> None:
    try:
        with migrating_alone():
            executor = MigrationExecutor(connection)
            refuse_newer_database(executor.loader)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise CommandError(f"The database is unavailable: {one_line(str(error))}") from error


def refuse_newer_database(loader: MigrationLoader) -> None:
    """Refuse a database that a newer release has migrated: this one would write and back up only part of it."""
    known = {*loader.disk_migrations, *(old for each in loader.disk_migrations.values() for old in each.replaces)}
    for app, name in loader.applied_migrations:
        if app in loader.migrated_apps and (app, name) not in known:
            advice = "Upgrade Selfmodel, or restore a backup from before the upgrade."
            raise CommandError(f"A newer release has migrated this database ({app}.{name}). {advice}")


@contextmanager
def migrating_alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock_file:
            locks.lock(lock_file, locks.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])

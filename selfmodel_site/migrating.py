"""Bringing the database's tables up to date, safely when several processes start together."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.files import locks
from django.core.management import CommandError
from django.core.management.sql import emit_post_migrate_signal
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from selfmodel_common.shared.text import one_line
from selfmodel_common.transactions import is_outage, silence_limit
from selfmodel_site.storage.sqlite_file import make_shrinkable, sqlite_file

_ADVISORY_LOCK = 0x5E1F


def migrate() -> None:
    """Apply all pending migrations in one transaction. A database that is up to date is only read."""
    try:
        with _lock_if_sqlite():
            is_behind = _is_behind()
        if is_behind:
            with migrating_alone():
                if _is_behind():  # Another process may have migrated while we waited for the lock.
                    migrate_to_latest()
        if path := sqlite_file():
            with _lock_if_sqlite():
                make_shrinkable(path)
    except OperationalError as error:
        if not is_outage(error):
            raise
        raise CommandError(f"The database is unavailable: {one_line(str(error))}") from error


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    refuse_newer_database(executor.loader)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate_to_latest() -> None:
    """Apply the pending migrations. Call it inside `migrating_alone`."""
    executor = MigrationExecutor(connection, settle)
    executor.migrate(executor.loader.graph.leaf_nodes())
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)  # Adds new permissions.


def settle(stage: str, *details: object) -> None:
    """Run the deferred constraint checks after each migration. PostgreSQL cannot alter a table with checks pending."""
    if stage == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def refuse_newer_database(loader: MigrationLoader) -> None:
    """Refuse a database that a newer release has migrated, since this release would write and back up only part."""
    known = {*loader.disk_migrations, *(old for each in loader.disk_migrations.values() for old in each.replaces)}
    for app, name in loader.applied_migrations:
        if app in loader.migrated_apps and (app, name) not in known:
            advice = "Upgrade Selfmodel, or restore a backup from before the upgrade."
            raise CommandError(f"A newer release has migrated this database ({app}.{name}). {advice}")


@contextmanager
def migrating_alone() -> Iterator[None]:
    """Open a transaction in which no other process migrates or restores. Both databases can roll back table changes."""
    # SQLite alters tables only with foreign key checks off, and can turn the checks off only outside a transaction.
    with _lock_if_sqlite(), connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as sql:
        if connection.vendor == "postgresql":
            # Lock for this transaction only. Behind PgBouncer, a session lock would stay on a reused connection.
            limit = silence_limit(settings.MIGRATION_SILENCE)
            sql.execute(f"{limit}; SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
        yield


@contextmanager
def _lock_if_sqlite() -> Iterator[None]:
    """On SQLite, hold a file lock. Even a read needs it, since the first connection switches a new file to WAL mode."""
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            locks.lock(stack.enter_context((settings.DATA_DIR / "migrate.lock").open("w")), locks.LOCK_EX)
        yield

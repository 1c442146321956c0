"""Taking a consistent backup of a database that may be in use."""

from itertools import chain
from pathlib import Path

from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from selfmodel_common.transactions import consistent_read
from selfmodel_site import __version__
from selfmodel_site.backups import archive
from selfmodel_site.backups.tables import APPS_NOT_BACKED_UP, chunks_of, models_after, with_progress
from selfmodel_site.migrating import refuse_newer_database


def back_up(path: Path) -> int:
    """Write a backup and return its row count. This never migrates, so a new release can back up an older database."""
    with consistent_read(patient=True):
        loader = MigrationLoader(connection)
        refuse_newer_database(loader)
        applied = [key for key in loader.applied_migrations if key in loader.graph.nodes]
        migrations = sorted((app, name) for app, name in applied if app not in APPS_NOT_BACKED_UP)
        if not migrations:
            raise CommandError("The database is empty. Check SELFMODEL_DATA_DIR and DATABASE_URL.")
        header = archive.Header(__version__, timezone.now().isoformat(timespec="seconds"), migrations)
        chunks = chain.from_iterable(map(chunks_of, models_after(loader, migrations)))
        return archive.write(path, header, with_progress(chunks))

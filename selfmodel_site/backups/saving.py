"""Taking a backup, from one view of a database that may be in use."""

from itertools import chain
from pathlib import Path

from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from inventory.locking import one_view
from selfmodel_site import __version__
from selfmodel_site.backups import archive
from selfmodel_site.backups.tables import PASSING_APPS, chunks_of, models_after, with_progress
from selfmodel_site.schema import refuse_newer_database


def back_up(path: Path) -> int:
    """Returns the number of rows. It never migrates, so a new release can back up the old one's data."""
    with one_view():
        loader = MigrationLoader(connection)
        refuse_newer_database(loader)
        applied = [key for key in loader.applied_migrations if key in loader.graph.nodes]
        migrations = sorted((app, name) for app, name in applied if app not in PASSING_APPS)
        if not migrations:
            raise CommandError("The database is empty. Check SELFMODEL_DATA_DIR and DATABASE_URL.")
        header = archive.Header(__version__, timezone.now().isoformat(timespec="seconds"), migrations)
        chunks = chain.from_iterable(map(chunks_of, models_after(loader, migrations)))
        return archive.write(path, header, with_progress(chunks))

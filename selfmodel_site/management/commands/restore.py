from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from selfmodel_common.shared.text import one_line
from selfmodel_site.backups.restoring import restore


class Command(BaseCommand):
    help = "Load a backup from this release or an older one, all or nothing."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the data that is there")

    def handle(self, *, file: Path, overwrite: bool, **options: Any) -> None:
        try:
            header = restore(file, overwrite=overwrite)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}. Nothing was changed.") from error
        except (CommandError, Error) as error:
            raise CommandError(f"{one_line(str(error)).rstrip('.')}. Nothing was changed.") from error
        self.stdout.write(f"Restored the backup taken at {header.taken_at}.")

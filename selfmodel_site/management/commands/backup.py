from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import Error

from selfmodel_common.shared.text import counted, one_line
from selfmodel_site.backups.saving import back_up


class Command(BaseCommand):
    help = "Write all data to one file, which restores on either database. The server can keep running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="an older backup of this name is replaced")

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            rows = back_up(file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from error
        except Error as error:
            raise CommandError(f"Cannot read the database: {one_line(str(error))}") from error
        self.stdout.write(f"Backed up {counted(rows, 'row')} to {file}.")

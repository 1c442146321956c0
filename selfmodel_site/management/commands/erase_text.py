import getpass
import signal
import sys
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from selfmodel_common.errors import Refusal
from selfmodel_common.shared.text import counted
from selfmodel_site.erasing.running import Preview, erase_text, preview_erasing
from selfmodel_site.erasing.spellings import Unwanted
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Read a text from standard input, and erase it everywhere. Scores stay as they are."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="say where it is, and change nothing")
        parser.add_argument("--why", default="", help="a reason, for the admin log")

    def handle(self, *, dry_run: bool, why: str, **options: Any) -> None:
        try:
            unwanted = Unwanted(getpass.getpass("Text to erase: ") if sys.stdin.isatty() else sys.stdin.read())
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        migrate()
        if dry_run:
            self._show(preview_erasing(unwanted))
            return
        usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Nobody else has the text to finish with.
        try:
            ending = erase_text(unwanted=unwanted, by="the command line", why=why)
        finally:
            signal.signal(signal.SIGTERM, usual)
        if not ending.is_done:
            raise CommandError(ending.summary)
        self.stdout.write(ending.summary)

    def _show(self, preview: Preview) -> None:
        for place in preview.places:
            self.stdout.write("\n    ".join([f"{place.noun.capitalize()}: {place.rows:,}", *place.excerpts]))
        for remark in preview.remarks:
            self.stdout.write(remark)
        self.stdout.write(f"The text is in {counted(preview.rows, 'row')}. This was a dry run. Nothing was erased.")

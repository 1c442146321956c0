import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError
from tqdm import tqdm

from reliability.files import import_outcomes
from selfmodel_common.errors import Refusal
from selfmodel_site.migrating import migrate


class Command(BaseCommand):
    help = "Import outcomes from CSV or JSON Lines, all or nothing."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--agent", required=True, help="created if it is new")
        parser.add_argument("--time-zone", help="of times without an offset (default: the site's)")
        order = parser.add_mutually_exclusive_group()
        order.add_argument("--day-first", action="store_true", default=None, help="01/02/2026 is 1 February")
        order.add_argument("--month-first", action="store_false", default=None, dest="day_first", help="or 2 January")

    def handle(self, *, file: Path, agent: str, time_zone: str | None, day_first: bool | None, **options: Any) -> None:
        if time_zone and time_zone not in available_timezones():
            raise CommandError(f"Unknown time zone {time_zone!r}. Use a name such as Europe/Berlin.")
        migrate()
        try:
            with file.open("rb") as opened:
                result = import_outcomes(
                    agent=agent,
                    file=opened,
                    reporter="import",
                    day_first=day_first,
                    zone=ZoneInfo(time_zone) if time_zone else None,
                    progress=_progress_bar,
                )
        except Refusal as refusal:
            advice = " Add --day-first or --month-first." if refusal.field == "date_order" else ""
            raise CommandError(f"{refusal.message}{advice} Nothing was stored.") from refusal
        except (OSError, OperationalError, sqlite3.OperationalError) as error:  # The last is from the sorting file.
            raise CommandError(f"{error}. Nothing was stored.") from error
        # The rows are in, so a column name that this terminal cannot show must not make the command fail.
        encoding = self.stdout.encoding or "utf-8"
        self.stdout.write(str(result).encode(encoding, "backslashreplace").decode(encoding))


def _progress_bar(rows: Iterable[Any], stage: str, total: int | None) -> Iterable[Any]:
    return tqdm(rows, desc=stage, total=total, unit=" rows", delay=1, mininterval=1)

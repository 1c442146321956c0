import gc
import io
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.management.base import OutputWrapper
from django.db import OperationalError
from tqdm import tqdm

from reliability.imports.formats.recognising import FORMATS
from reliability.imports.importing import Unfinished, import_outcomes, preview_of
from reliability.imports.options import ImportOptions, with_advice
from reliability.imports.preview import Preview
from selfmodel_common.errors import InvalidRequest, Refusal
from selfmodel_common.shared.packing import is_one_file, members_at, name_for, packed
from selfmodel_site.migrating import migrate

_CARRIES_ON = "The import is unfinished. The server, or the next import, carries it on; the Sources page can undo it."


class Command(BaseCommand):
    help = f"Import outcomes, all or nothing, from {FORMATS}."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", type=Path, help="several, or a folder, are one run")
        parser.add_argument("--agent", required=True, help="created if it is new")
        parser.add_argument("--dry-run", action="store_true", help="show what would be stored")
        parser.add_argument("--run", metavar="NAME", help="take the file as one run of this name")
        parser.add_argument("--domain", metavar="NAME", help="of every row")
        parser.add_argument("--column", action="append", metavar="FIELD=SOURCE", help="SOURCE may be a dotted path")
        parser.add_argument("--label", action="append", metavar="NAME=VALUE", help="for every row")
        parser.add_argument("--pass-mark", type=float, metavar="NUMBER", help="the least result that is a success")
        parser.add_argument("--value", action="append", metavar="TEXT=MEANING", help="success, failure, voided or skip")
        parser.add_argument("--add", action="store_true", default=None, help="count the rows too, and replace nothing")
        parser.add_argument("--link", metavar="URL", help="each row's trace, with a column in braces: .../{traceId}")
        parser.add_argument("--amend", action="store_true", default=None, help="rows amend the outcomes with their ids")
        parser.add_argument("--encoding", metavar="NAME", help="such as gbk (default: worked out)")
        parser.add_argument("--sheet", metavar="NAME", help="of a workbook")
        parser.add_argument("--rows", metavar="PATH", help="the dotted path of the list of rows in a JSON file")
        parser.add_argument("--time-zone", help="of times without an offset (default: the site's)")
        order = parser.add_mutually_exclusive_group()
        order.add_argument("--day-first", action="store_true", default=None, help="01/02/2026 is 1 February")
        order.add_argument("--month-first", action="store_false", default=None, dest="day_first", help="or 2 January")

    def handle(self, *, files: list[Path], agent: str, dry_run: bool, **flags: Any) -> None:
        gc.set_threshold(50_000)  # Rows make many objects, and none is garbage until they are stored.
        try:
            options = ImportOptions.of_flags(flags)
            migrate()
            with _opened(files) as opened:
                if dry_run:
                    text = preview_of(agent=agent, file=opened, options=options, progress=_progress_bar).as_text()
                else:
                    text = self._import(agent, opened, name_for([each.absolute().name for each in files]), options)
        except Refusal as refusal:
            raise CommandError(with_advice(refusal.message, refusal.field)) from refusal
        except Unfinished as error:
            raise CommandError(f"{error}. {_CARRIES_ON}") from error
        # A bare sqlite3 error comes from the temporary database in which the rows are sorted.
        except (OSError, OperationalError, sqlite3.OperationalError) as error:
            raise CommandError(f"{error}. Nothing was stored.") from error
        _say(self.stdout, text)

    def _import(self, agent: str, file: IO[bytes], name: str, options: ImportOptions) -> str:
        def warn(preview: Preview) -> None:
            for line in preview.notices():
                _say(self.stderr, line)

        self.stderr.style_func = None  # Not every notice is an error.
        return import_outcomes(
            agent=agent,
            file=file,
            reporter="import",
            progress=_progress_bar,
            options=options,
            file_name=name,
            on_checked=warn,
        )


def _opened(paths: list[Path]) -> IO[bytes]:
    try:
        return paths[0].open("rb") if is_one_file(paths) else io.BytesIO(packed(members_at(paths)))
    except ValueError as error:
        raise InvalidRequest(str(error)) from error


def _say(stream: OutputWrapper, text: str) -> None:
    # A column name that this terminal cannot show must not make the command fail.
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _progress_bar(rows: Iterable[Any], stage: str, total: int | None) -> Iterable[Any]:
    return tqdm(rows, desc=stage, total=total, unit=" rows", delay=1, mininterval=1)

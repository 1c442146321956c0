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
from selfmodel_common.shared.import_flags import add_import_flags
from selfmodel_common.shared.packing import is_one_file, members_at, name_for, packed
from selfmodel_site.migrating import migrate

_CARRIES_ON = "The import is unfinished. The server, or the next import, carries it on; the Sources page can undo it."


class Command(BaseCommand):
    help = f"Import outcomes, all or nothing, from {FORMATS}."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", required=True, help="created if it is new")
        add_import_flags(parser)

    def handle(self, *, files: list[str], agent: str, dry_run: bool, **flags: Any) -> None:
        gc.set_threshold(50_000)  # Rows make many objects, and none is garbage until they are stored.
        paths = list(map(Path, files))
        try:
            options = ImportOptions.of_flags(flags)
            migrate()
            with _opened(paths) as opened:
                if dry_run:
                    text = preview_of(agent=agent, file=opened, options=options, progress=_progress_bar).as_text()
                else:
                    text = self._import(agent, opened, name_for([each.absolute().name for each in paths]), options)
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

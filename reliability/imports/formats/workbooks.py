"""Reading Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time
from itertools import islice
from typing import IO, Any

from django.db import DatabaseError

from reliability.imports.formats.archives import Allowance, ZipFile
from reliability.imports.formats.source import Records, Source
from reliability.imports.formats.tables import (
    LINES_ABOVE_HEADER,
    MAX_CELLS,
    HeaderRank,
    remarks_on_titles,
    table_records,
)
from reliability.imports.formats.xml_stream import NotXml, Start, xml_events
from reliability.imports.options import ImportOptions
from selfmodel_common.errors import InvalidRequest, Refusal, TooLarge
from selfmodel_common.shared.text import fold, one_line

MAX_ELEMENTS = 3_000_000  # A cell takes two or three XML elements.
_MAX_OTHER_ELEMENTS = 300_000
_MAX_ROWS = 2**20  # Excel's own limit.
_MAX_COLUMNS = 500

# Its warnings are about styles and extensions, which are not read.
warnings.filterwarnings("ignore", module="openpyxl")


def check_workbook(archive: ZipFile, allowance: Allowance) -> None:
    """Refuse a workbook that is too big. openpyxl sets no limits, and holds all but a sheet's rows in memory."""
    allowance.take(archive.infolist())
    data = rest = 0
    for name in archive.namelist():
        holds_cells, in_row = name.startswith(("xl/worksheets/", "xl/sharedStrings")), 0
        with archive.open(name) as member, suppress(NotXml):  # Some members, such as pictures, are not XML.
            for tag in (event.tag.rpartition(":")[2] for event in xml_events(member) if isinstance(event, Start)):
                data, rest = data + holds_cells, rest + (not holds_cells)
                in_row = 0 if tag == "row" else in_row + (holds_cells and tag == "c")
                if data > MAX_ELEMENTS or rest > _MAX_OTHER_ELEMENTS or in_row > MAX_CELLS:
                    raise TooLarge("A workbook can have about a million cells, and little else. Save this one as CSV.")


class Workbook(Source):
    def __init__(self, file: IO[bytes], options: ImportOptions) -> None:
        from openpyxl import load_workbook  # Imported late, since it would slow every start of the server.

        headers: dict[str, tuple[HeaderRank, list[list[str]]]] = {}
        with _refusing_damage():
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                if fold(sheet.title) == fold(options.sheet) if options.sheet else sheet.sheet_state == "visible":
                    head = list(islice(_rows(sheet), LINES_ABOVE_HEADER))
                    ranks = [HeaderRank.of(row, options) for row in head]
                    if ranks and any(best := max(ranks)):
                        headers[sheet.title] = best, head[: ranks.index(best)]
        likely = [title for title, (rank, _) in headers.items() if rank.has_names] or list(headers)
        if len(likely) != 1:
            problem = "Several sheets may hold outcomes" if likely else "No such sheet has rows"
            raise InvalidRequest(f"{problem}. The sheets are: {one_line(', '.join(book.sheetnames))}.", field="sheet")
        self.sheet, (rank, above) = book[likely[0]], headers[likely[0]]
        self.skipped, self.remarks = len(above), remarks_on_titles(above, rank)
        self.format = f"Workbook, sheet “{one_line(self.sheet.title)}”"

    def records(self) -> Records:
        with _refusing_damage():
            rows = islice(enumerate(_rows(self.sheet), 1), self.skipped, None)
            records = table_records(((f"Row {n}", cells) for n, cells in rows), "Give its column a heading.")
            yield from (record._replace(doubt="") for record in records)  # A sheet leaves out its empty cells.


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (Refusal, DatabaseError):  # A DatabaseError comes from renewing the import's lease.
        raise
    except Exception as error:  # openpyxl lets through whatever its parts raise.
        raise InvalidRequest("This workbook is damaged. Save it again, or as CSV.") from error


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state too few rows.
    for row in islice(sheet.iter_rows(values_only=True), _MAX_ROWS):
        cells = list(map(_text, row[:_MAX_COLUMNS]))
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)

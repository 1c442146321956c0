"""Finding the header and the rows of a table, and reading CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import IO, NamedTuple

from reliability.domains.export import rearm
from reliability.imports.column_names import USUAL_NAMES, bare, field_named, is_later_field
from reliability.imports.formats.source import MAX_RECORD, TOO_LONG, Record, Records, Source, as_cells
from reliability.imports.options import ImportOptions
from selfmodel_common.decoding import lines_of
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.text import counted

LINES_ABOVE_HEADER = 50
MAX_CELLS = 2**14  # The most cells in a row, as in Excel.
SHORT_ROW = "fewer cells than the header has columns. Check that each value is under its own heading."
_NO_ROW = re.compile(r"\s*(?:```\w*\s*)?")  # A blank line, or the code fence that a model puts around its output.
_TOTAL = re.compile(r"\s*(?:grand )?totals?:? *\t[\s\d.,%]*", re.IGNORECASE)  # A row's cells, joined by tabs.
_USUAL = {name for names in USUAL_NAMES.values() for name in names}

_RESULT_WORDS = {"pass", "passed", "ok", "success", "succeeded", "correct", "resolved", "failure", "error"}

csv.field_size_limit(MAX_RECORD)


class HeaderRank(NamedTuple):
    """How much a row looks like the header. Of rows that rank equally, the first is taken."""

    is_ours: bool
    chosen_names: int
    known_names: int  # A single known name counts as none, since it may be a title.
    cells: int

    @classmethod
    def of(cls, cells: Sequence[str], options: ImportOptions) -> "HeaderRank":
        if {"domain", "success"} <= set(map(field_named, cells)):
            return cls(True, 0, 0, 0)
        names = set(map(bare, cells)) - {""}
        known = {name for name in names if field_named(name) or name in _USUAL}
        is_named = len(known) > 1 and not known <= _RESULT_WORDS
        chosen = names & set(map(bare, options.columns.values()))
        return cls(False, len(chosen), len(known) if is_named else 0, len(cells) if names else 0)

    @property
    def has_names(self) -> bool:
        return self.is_ours or self.chosen_names > 0 or self.known_names > 0


def remarks_on_titles(above: Iterable[Sequence[str]], header: HeaderRank) -> list[str]:
    """Warn of full rows above the header. A title seldom fills a row, so such a row may be the real header or data."""
    if header.cells > 1 and (full := sum(sum(map(bool, map(str.strip, row))) >= header.cells for row in above)):
        return [f"Left out: {counted(full, 'full row')} above what was taken for the header. Check the columns."]
    return []


def table_records(rows: Iterator[tuple[str, list[str]]], overflow: str) -> Records:
    """Yield a record for each row after the header. `overflow` is the advice for a row with too many cells."""
    place, header = next(rows)
    fields = Counter(field for field in map(field_named, header) if field and not is_later_field(field))
    if repeated := [field for field, count in fields.items() if count > 1]:
        raise InvalidRequest(f"{place}, column {repeated[0]}: it appears twice.")
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    for place, cells in rows:
        if any(map(str.strip, cells[width:])):
            raise InvalidRequest(f"{place}: more cells than the header has columns. {overflow}")
        if _TOTAL.fullmatch("\t".join(cells)):
            raise InvalidRequest(f"{place} looks like a total. Delete it, or if it is an outcome write pass or fail.")
        if not _NO_ROW.fullmatch("".join(cells)) and cells != header:
            pairs = list(zip(header[:width], cells, strict=False))
            yield Record(place, as_cells(pairs), doubt=SHORT_ROW if len(cells) < width else "")


class Csv(Source):
    format = "CSV"

    def __init__(self, file: IO[bytes], encoding: str, options: ImportOptions) -> None:
        self.file, self.encoding = file, encoding
        with closing(lines_of(file, encoding)) as lines:
            head = [line[:10_000] for line in islice(lines, LINES_ABOVE_HEADER)]
        if not any(map(str.strip, head)):
            raise InvalidRequest("The file is empty.")
        ranks = {
            (skipped, delimiter): HeaderRank.of(_split(line, delimiter), options)
            for skipped, line in enumerate(head)
            for delimiter in ",;\t|"
        }
        (self.skipped, self.delimiter), self.rank = max(ranks.items(), key=lambda each: each[1])
        self.remarks = remarks_on_titles((_split(line, self.delimiter) for line in head[: self.skipped]), self.rank)

    @property
    def has_header(self) -> bool:
        return self.rank.has_names or self.rank.cells > 1

    def records(self) -> Records:
        with closing(lines_of(self.file, self.encoding)) as lines:
            rows = self._rows(islice(lines, self.skipped, None))
            yield from table_records(rows, f"Put quotes around text that holds a “{self.delimiter}”.")

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
        reader = csv.reader(map(_within_limit, lines), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        number = self.skipped + 1
        try:
            for cells in reader:
                if len(cells) > MAX_CELLS:
                    raise InvalidRequest(f"Line {number}: a row can have {MAX_CELLS:,} cells at most.")
                yield f"Line {number}", list(map(rearm, cells))
                number = self.skipped + reader.line_num + 1
        except csv.Error as error:
            cause = TOO_LONG if "field limit" in str(error) else error
            raise InvalidRequest(f"Line {number}: not valid CSV ({cause}). Check its quotes.") from error


def _within_limit(line: str) -> str:
    if len(line) > MAX_RECORD:
        raise csv.Error(TOO_LONG)
    return line


def _split(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        if not _NO_ROW.fullmatch(line) and not line.lower().startswith("sep="):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return []

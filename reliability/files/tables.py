"""Finding the rows and columns in a CSV or JSON Lines file."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from reliability.schemas import ImportedOutcome
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.text import one_line, shorten

_LINES_ABOVE_HEADER = 50
_MAX_IGNORED = 30
_NO_ROW = re.compile(r"\s*(?:```\w*\s*)?")  # Nothing, or the code fence that a model puts around its output.
# Numbers stay as written, like a CSV's cells. Python and pandas write a missing value as NaN.
_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=lambda name: None)
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_FIELDS = {_bare(name): field.alias or name for name, field in ImportedOutcome.model_fields.items()}


@lru_cache(maxsize=256)
def _field_for(column: str) -> str | None:
    return _FIELDS.get(_bare(column))


def disarm(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula. `_rearm` undoes it exactly."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _rearm(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


class FileRow(NamedTuple):
    line: int
    values: dict[str, object]  # By the outcome's field names.


class Table:
    """Iterate for the rows. Afterwards `ignored` names the columns that are no field of an outcome."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines
        self.ignored: dict[str, None] = {}

    def __iter__(self) -> Iterator[FileRow]:
        head = list(islice(self.lines, _LINES_ABOVE_HEADER))
        for skipped, line in enumerate(head):
            if line.lstrip().startswith("{"):
                return self._json_rows(enumerate(chain(head, self.lines), 1))
            if re.match(r"\s*\[\s*(\{|$)", line):
                raise InvalidRequest("This is one JSON list. JSON Lines has one object on each line, and no brackets.")
            if delimiter := _header_delimiter(line):
                return self._csv_rows(chain(head[skipped:], self.lines), delimiter, skipped)
        raise InvalidRequest(
            "No header row with the columns “domain” and “success” was found. The file must be CSV or JSON Lines."
            if any(map(str.strip, head))
            else "The file is empty."
        )

    def _json_rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[FileRow]:
        for number, line in lines:
            if _NO_ROW.fullmatch(line) or line.lstrip().startswith(("#", "//")):
                continue
            try:
                record = _JSON.decode(line)
            except json.JSONDecodeError as error:
                raise InvalidRequest(f"Line {number}, column {error.colno}: not valid JSON ({error.msg}).") from error
            except RecursionError as error:
                raise InvalidRequest(f"Line {number}: this JSON is nested too deeply.") from error
            if not isinstance(record, tuple):
                raise InvalidRequest(f"Line {number}: each line must be one JSON object.")
            fields = self._fields_of([name for name, _ in record], number)
            yield FileRow(number, {field: value for field, (_, value) in zip(fields, record, strict=True) if field})

    def _csv_rows(self, lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[FileRow]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = skipped + 1
        try:
            header = next(reader)
            fields = self._fields_of(header, number)
            width = max(index for index, name in enumerate(header, 1) if name.strip())
            number = skipped + reader.line_num + 1
            for cells in reader:
                if any(map(str.strip, cells[width:])):
                    advice = f"Put quotes around text that holds a “{delimiter}”."
                    raise InvalidRequest(f"Line {number}: more cells than the header has columns. {advice}")
                if not _NO_ROW.fullmatch("".join(cells)) and cells != header:
                    yield FileRow(number, {f: _rearm(cell) for f, cell in zip(fields, cells, strict=False) if f})
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise InvalidRequest(f"Line {number}: not valid CSV ({error}). Check its quotes.") from error

    def _fields_of(self, columns: list[str], line: int) -> list[str | None]:
        fields = [_field_for(column) for column in columns]
        for column, field in zip(columns, fields, strict=True):
            if field and fields.count(field) > 1:
                raise InvalidRequest(f"Line {line}, column {field}: it appears twice.")
            if not field and column.strip() and len(self.ignored) < _MAX_IGNORED:
                self.ignored[shorten(one_line(column), 60)] = None
        return fields


def _header_delimiter(line: str) -> str | None:
    for delimiter in ",;\t|":
        if {"domain", "success"} <= {_field_for(cell) for cell in line[:10_000].split(delimiter)}:
            return delimiter
    return None

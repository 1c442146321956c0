"""Turning a row's cells into an outcome."""

from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from pydantic import ValidationError

from reliability.files.tables import FileRow
from reliability.schemas import ImportedOutcome
from selfmodel_common.api import explain
from selfmodel_common.dates import AmbiguousDate, read_date
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.text import digest, one_line, shorten

_YES = "true t yes y 1 1.0 pass passed ok success succeeded wahr vrai verdadero ✓"
_NO = "false f no n 0 0.0 fail failed failure falsch faux falso ✗"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class ReadRow(NamedTuple):
    line: int
    outcome: ImportedOutcome
    content: str  # A digest that stands in for a missing id, and is the same in whatever zone the file is read.


class RowReader:
    def __init__(self, *, day_first: bool | None, zone: tzinfo) -> None:
        self.day_first = day_first
        self.zone = zone
        self.used_zone = False

    def read(self, row: FileRow) -> ReadRow:
        values = self._values(row)
        local = values["occurredAt"] if "occurredAt" in values and values["occurredAt"].tzinfo is None else None
        if local:
            values["occurredAt"] = local.replace(tzinfo=self.zone)
            self.used_zone = True
        try:
            outcome = ImportedOutcome.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidRequest(f"Line {row.line}, column {problem['loc'][0]}: {explain(problem)}.") from error
        if outcome.id:
            return ReadRow(row.line, outcome, "")
        as_written = outcome.model_copy(update={"occurred_at": local.replace(tzinfo=UTC)}) if local else outcome
        return ReadRow(row.line, outcome, digest(as_written.model_dump_json(exclude_defaults=True, exclude={"voided"})))

    def _values(self, row: FileRow) -> dict[str, Any]:
        values = {}
        for column, value in row.values.items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                values[column] = self._typed(column, value)
            except ValueError as error:
                message = f"Line {row.line}, column {column}: “{shorten(one_line(str(value)), 60)}” {error}."
                raise InvalidRequest(message, field="date_order" if isinstance(error, AmbiguousDate) else "") from error
        return values

    def _typed(self, column: str, value: object) -> object:
        if column in {"success", "voided"}:
            if (answer := _ANSWERS.get(str(value).strip().casefold())) is None:
                raise ValueError("must be true or false (or yes/no, 1/0, pass/fail)")
            return answer
        if column == "occurredAt":
            return read_date(one_line(str(value)), day_first=self.day_first)
        return value

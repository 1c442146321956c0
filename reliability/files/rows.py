"""Turning a row's cells into an outcome."""

from datetime import datetime, tzinfo

from pydantic import ValidationError

from inventory.dates import AmbiguousDate, read_date
from inventory.errors import InvalidRequest
from inventory.text import one_line, shorten
from inventory.wire import explain
from reliability.files.tables import Row
from reliability.schemas import ImportedOutcome

_YES = "true t yes y 1 1.0 pass passed ok success succeeded wahr vrai verdadero ✓"
_NO = "false f no n 0 0.0 fail failed failure falsch faux falso ✗"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class RowReader:
    def __init__(self, *, day_first: bool | None, zone: tzinfo) -> None:
        self.day_first = day_first
        self.zone = zone
        self.used_zone = False

    def outcome(self, row: Row) -> ImportedOutcome:
        values = {}
        for column, value in row.values.items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                values[column] = self._typed(column, value)
            except ValueError as error:
                message = f"Line {row.line}, column {column}: “{shorten(one_line(str(value)), 60)}” {error}."
                raise InvalidRequest(message, field="date_order" if isinstance(error, AmbiguousDate) else "") from error
        try:
            return ImportedOutcome.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidRequest(f"Line {row.line}, column {problem['loc'][0]}: {explain(problem)}.") from error

    def _typed(self, column: str, value: object) -> object:
        if column in {"success", "voided"}:
            if (answer := _ANSWERS.get(str(value).strip().casefold())) is None:
                raise ValueError("must be true or false (or yes/no, 1/0, pass/fail)")
            return answer
        if column == "occurredAt":
            return self._moment(one_line(str(value)))
        return value

    def _moment(self, text: str) -> datetime:
        moment = read_date(text, day_first=self.day_first)
        self.used_zone |= moment.tzinfo is None
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

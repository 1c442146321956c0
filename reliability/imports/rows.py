"""Turning a record into an outcome."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from pydantic import ValidationError

from reliability.imports.column_names import LABEL, is_later_field
from reliability.imports.columns import Columns
from reliability.imports.formats.source import Record, Source
from reliability.imports.options import ImportOptions
from reliability.imports.preview import Warnings
from reliability.schemas import MAX_LABELS, ImportedOutcome
from selfmodel_common.api import AS_SENT, explain
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import digest
from selfmodel_common.shared.dates import AmbiguousDate, read_date
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import fold, one_line

_YES = "true t yes y 1 1.0 pass passed ok success succeeded correct resolved wahr vrai verdadero ✓"
_NO = "false f no n 0 0.0 fail failed failure incorrect unresolved falsch faux falso ✗"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_UNREAD_DATE = "its date cannot be read, so it counts as of now."
_NOT_CONTENT = {"voided", "held", "undated"}


class Content(NamedTuple):
    """Identifies a row that has no id. The digest is the same in whatever time zone the file is read."""

    digest: str
    at: datetime | None


class ReadRow(NamedTuple):
    place: str
    outcome: ImportedOutcome
    content: Content | None  # None if the row has an id.
    # The content as release 1 read it, with fewer columns, so that a file that release 1 imported is still recognised.
    former_content: Content | None


class _NeedsPassMark(ValueError):
    pass


class RowReader:
    def __init__(
        self, source: Source, columns: Columns, options: ImportOptions, zone: tzinfo, warnings: Warnings
    ) -> None:
        self.source, self.columns, self.options, self.zone, self.warnings = source, columns, options, zone, warnings
        self.day_first = options.day_first
        self.used_zone = False
        self._given = {"domain": options.domain, "run": options.run or source.run}
        self._given_labels = options.labels
        self._former_fields = {
            name
            for name, field in ImportedOutcome.model_fields.items()
            if not is_later_field(name) and name not in _NOT_CONTENT and columns.has_own_name(field.alias or name)
        }

    def read(self, record: Record) -> ReadRow:
        if record.doubt:
            self.warnings.add_row(record.place, record.doubt)
        values = self._values(record)
        local = values["occurredAt"] if "occurredAt" in values and values["occurredAt"].tzinfo is None else None
        if local:
            values["occurredAt"] = local.replace(tzinfo=self.zone)
            self.used_zone = True
        outcome = self._validated(record.place, values)
        local = local if outcome.occurred_at else None
        if outcome.id:
            return ReadRow(record.place, outcome, None, None)
        # Digest the unmasked row, so that its id survives changes to masking, and rows that differ only in a secret
        # get different ids.
        as_written = ImportedOutcome.model_validate(values, context=AS_SENT)
        if local:
            as_written.occurred_at = local.replace(tzinfo=UTC)
        content = Content(_digest(as_written, exclude=_NOT_CONTENT), outcome.occurred_at)
        if outcome.model_fields_set - _NOT_CONTENT <= self._former_fields:
            return ReadRow(record.place, outcome, content, content)
        former_time = outcome.occurred_at if "occurred_at" in self._former_fields else None
        former = Content(_digest(as_written, include=self._former_fields), former_time)
        return ReadRow(record.place, outcome, content, former)

    def _values(self, record: Record) -> dict[str, Any]:
        values: dict[str, Any] = {}
        labels: dict[str, object] = {}
        for field, value in self.columns.values(record).items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                if field.startswith(LABEL):
                    labels[field.removeprefix(LABEL)] = value
                else:
                    values[field] = self._typed(field, value)
            except ValueError as error:
                if self._may_be_undated(field) and not isinstance(error, AmbiguousDate):
                    self.warnings.add_row(record.place, _UNREAD_DATE)
                    continue
                option = {AmbiguousDate: "date_order", _NeedsPassMark: "pass_mark"}.get(type(error), "")
                message = f"{record.place}, column {field}: “{masked(one_line(str(value)), 60)}” {error}."
                raise InvalidRequest(message, field=option) from error
        if labels or self._given_labels:
            values["labels"] = self._merged(values.get("labels"), labels | self._given_labels)
        if self.source.is_from_tool and "success" not in values:  # The task crashed, or was not scored.
            values |= {"success": False, "voided": True}
        return values | {field: value for field, value in self._given.items() if value}

    def _may_be_undated(self, field: str) -> bool:
        """Return whether the field is a guessed date. Nobody chose its column, so a bad value is only a warning."""
        return field == "occurredAt" and field in self.columns.guessed and field not in self.options.columns

    @staticmethod
    def _merged(found: object, named: dict[str, object]) -> dict[str, object]:
        """Merge the labels. Those `named` one by one take priority over those `found` in the record's `labels`."""
        labels: dict[str, tuple[str, object]] = {}
        for name, value in [*reversed(named.items()), *(found.items() if isinstance(found, dict) else ())]:
            if name in named or len(labels) < MAX_LABELS:
                labels.setdefault(fold(name), (name, str(value).lower() if isinstance(value, bool) else value))
        return dict(sorted(labels.values(), key=lambda label: label[0]))

    def _typed(self, field: str, value: object) -> object:
        if field == "occurredAt":
            return read_date(one_line(str(value)), day_first=self.day_first)
        if field == "labels" and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                return json.loads(value, parse_int=str, parse_float=str)
        if field in {"mistakes", "tokens"} and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                return json.loads(value)
        if field == "mistakes" and isinstance(value, list):
            return list(map(_with_whole_calls, value))
        if field not in {"success", "voided", "held", "captured", "firstTime"}:
            return value
        text = str(value).strip().casefold()
        number = _number(text) if field == "success" else None
        if number is not None and self.options.pass_mark is not None:
            return number >= self.options.pass_mark
        if number in (0, 1):
            return bool(number)
        if text in _ANSWERS or is_later_field(field):
            return _ANSWERS.get(text, value)
        if number is not None:
            raise _NeedsPassMark("is a number, and nothing says which numbers pass")
        raise ValueError("must be true or false (or yes/no, 1/0, pass/fail)")

    def _validated(self, place: str, values: dict[str, Any]) -> ImportedOutcome:
        """Return the outcome. An invalid field that may be left out is removed from `values`, with a warning."""
        try:
            return ImportedOutcome.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            field = str(problem["loc"][0])
            if not is_later_field(field) and not self._may_be_undated(field):
                raise InvalidRequest(f"{place}, column {field}: {explain(problem)}.") from error
        # Cut off the name that the explanation may end in, so that rows share one warning.
        self.warnings.add_row(place, f"{field} was left out, since it {explain(problem).partition(': “')[0]}.")
        del values[field]
        return self._validated(place, values)


def _with_whole_calls(mistake: object) -> object:
    """Turn `calls` back into a number, since the JSON reader keeps numbers as they were written."""
    if isinstance(mistake, dict) and re.fullmatch("[0-9]{1,9}", str(mistake.get("calls"))):
        return mistake | {"calls": int(mistake["calls"])}
    return mistake


def _digest(outcome: ImportedOutcome, **fields: Any) -> str:
    return digest(outcome.model_dump_json(exclude_defaults=True, **fields))


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None

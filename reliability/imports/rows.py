"""Turning a record into an outcome."""

import json
import math
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake

from reliability.imports.cells import ANSWERS, READERS
from reliability.imports.column_names import LABEL, SINCE_RELEASE_2, is_later_field
from reliability.imports.columns import Columns
from reliability.imports.formats.source import Record, Source
from reliability.imports.options import ImportOptions, value_key
from reliability.imports.preview import Warnings
from reliability.lessons.captured_text import looks_captured
from reliability.recording.loose_values import explain_outcome
from reliability.schemas import MAX_LABELS, ImportedOutcome
from selfmodel_common.api import AS_SENT
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import digest
from selfmodel_common.shared.dates import AmbiguousDate, read_date
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import fold, one_line

_UNREAD_DATE = "its date cannot be read, so it counts as of now."
_MOST_ODD_VALUES = 20
_PLAIN_TEXT = {"id", "domain", "failurePattern", "strategy", "host", "model", "sessionId", "note", "task", "run"}
_NOT_CONTENT = {"voided", "held", "captured", "undated"}
_NOT_IN_RELEASE_2 = set(map(to_snake, SINCE_RELEASE_2)) - _NOT_CONTENT


class Content(NamedTuple):
    """Identifies a row that has no id. The digest is the same in whatever time zone the file is read."""

    digest: str
    at: datetime | None


class ReadRow(NamedTuple):
    place: str
    outcome: ImportedOutcome
    content: Content | None  # None if the row has an id.
    # The content as each release read it, with fewer columns, so that a file that it imported is still recognised.
    in_release_2: Content | None
    in_release_1: Content | None


class RowReader:
    def __init__(
        self, source: Source, columns: Columns, options: ImportOptions, zone: tzinfo, warnings: Warnings
    ) -> None:
        self.source, self.columns, self.options, self.zone, self.warnings = source, columns, options, zone, warnings
        self.day_first = options.day_first
        self.used_zone = False
        self.odd_values: Counter[str] = Counter()
        self.first_odd_place = ""
        self._meanings = options.meanings
        given = {"domain": options.domain, "run": options.run or source.run, "amend": options.amend}
        self._given = {field: value for field, value in given.items() if value}
        self._given_labels = options.labels
        self._former_fields = {
            name
            for name in ImportedOutcome.model_fields.keys() - _NOT_CONTENT
            if not is_later_field(to_camel(name)) and columns.has_own_name(to_camel(name))
        }
        # Nobody wrote these as lessons: they may be an error's message, or a customer's comment.
        self._captured_fields = [name for name in ("failure_pattern", "strategy") if columns.is_mapped(to_camel(name))]

    def read(self, record: Record, cells: dict[str, object]) -> ReadRow | None:
        """Return the row, or None if its result is to be left out or is not understood."""
        if record.doubt:
            self.warnings.add_row(record.place, record.doubt)
        if not (verdict := self._verdict(record.place, cells.pop("success", None))):
            return None
        values = self._values(record, cells) | verdict
        local = values["occurredAt"] if "occurredAt" in values and values["occurredAt"].tzinfo is None else None
        if local:
            values["occurredAt"] = local.replace(tzinfo=self.zone)
            self.used_zone = True
        outcome = self._validated(record.place, values)
        local = local if outcome.occurred_at else None
        if outcome.failure_pattern or outcome.strategy:
            outcome.captured = self._is_captured(outcome)
        if outcome.id:
            return ReadRow(record.place, outcome, None, None, None)
        # Digest the unmasked row, so that its id survives changes to masking, and rows that differ only in a secret
        # get different ids.
        as_written = ImportedOutcome.model_validate(values, context=AS_SENT)
        if local:
            as_written.occurred_at = local.replace(tzinfo=UTC)
        content = Content(_digest(as_written, exclude=_NOT_CONTENT), outcome.occurred_at)
        given = as_written.model_fields_set - _NOT_CONTENT
        second = content
        if given & _NOT_IN_RELEASE_2:
            second = content._replace(digest=_digest(as_written, exclude=_NOT_CONTENT | _NOT_IN_RELEASE_2))
        if given - _NOT_IN_RELEASE_2 <= self._former_fields:
            return ReadRow(record.place, outcome, content, second, second)
        former_time = outcome.occurred_at if "occurred_at" in self._former_fields else None
        first = Content(_digest(as_written, include=self._former_fields), former_time)
        return ReadRow(record.place, outcome, content, second, first)

    def _is_captured(self, outcome: ImportedOutcome) -> bool:
        # A false `captured` cannot overrule a mapped column, since it may mean anything, such as an unpaid charge.
        if any(map(outcome.would_tell, self._captured_fields)) or (self.source.is_from_tool and not outcome.held):
            return True
        if outcome.captured is not None or not outcome.lesson:
            return bool(outcome.captured)
        return looks_captured(text=outcome.lesson, success=outcome.success, external_id=outcome.id, note=outcome.note)

    def _verdict(self, place: str, cell: object) -> dict[str, Any] | None:
        meaning = self._meanings.get(value_key(cell)) if self._meanings else None
        text = "" if cell is None else str(cell).strip().casefold()
        if meaning == "skip":
            self.warnings.add_row(place, "left out, as its result says.")
            return None
        is_unscored = self.source.is_from_tool and not text
        if meaning == "voided" or (is_unscored and not meaning):
            return {"success": False, "voided": True}
        success = meaning == "success" if meaning else self._success(place, text)
        if success is not None:
            return {"success": success}
        self.first_odd_place = self.first_odd_place or place
        if len(self.odd_values) < _MOST_ODD_VALUES or value_key(cell) in self.odd_values:
            self.odd_values[value_key(cell)] += 1
        return None

    def _success(self, place: str, text: str) -> bool | None:
        if text.isalpha() or (number := _number(text)) is None:
            return ANSWERS.get(text if text in ANSWERS else value_key(text))
        if self.options.pass_mark is not None:
            return number >= self.options.pass_mark
        if number not in (0, 1):
            message = (
                f"{self._at(place, 'success')}: “{value_key(text)}” is a number, and nothing says which numbers pass."
            )
            raise InvalidRequest(message, field="pass_mark")
        return bool(number)

    def _at(self, place: str, field: str) -> str:
        return f"{place}, column {self.columns.name_of(field)}"

    def _values(self, record: Record, cells: dict[str, object]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        labels: dict[str, object] = {}
        for field, value in cells.items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                if field in _PLAIN_TEXT:
                    values[field] = value
                elif field.startswith(LABEL):
                    labels[field.removeprefix(LABEL)] = value
                elif (typed := self._typed(field, value)) is not None:
                    values[field] = typed
            except ValueError as error:
                if self._may_be_undated(field) and not isinstance(error, AmbiguousDate):
                    self.warnings.add_row(record.place, _UNREAD_DATE)
                    continue
                if self._may_be_left_out(field) and field in READERS:
                    self._warn_left_out(record.place, field, str(error))
                    continue
                option = "date_order" if isinstance(error, AmbiguousDate) else ""
                message = f"{self._at(record.place, field)}: “{masked(one_line(str(value)), 60)}” {error}."
                raise InvalidRequest(message, field=option) from error
        if labels or self._given_labels:
            values["labels"] = self._merged(values.get("labels"), labels | self._given_labels)
        return values | self._given

    def _may_be_undated(self, field: str) -> bool:
        """Return whether the field is a guessed date. Nobody chose its column, so a bad value is only a warning."""
        return field == "occurredAt" and field in self.columns.guessed and field not in self.options.columns

    def _may_be_left_out(self, field: str) -> bool:
        """Return whether a bad value is only a warning. No release took a `--column` for the newest fields."""
        if field == "amend":  # Without it, the row would count twice.
            return False
        return is_later_field(field) and not (field in SINCE_RELEASE_2 and field in self.options.columns)

    def _warn_left_out(self, place: str, field: str, why: str) -> None:
        # Cut off the name that the explanation may end in, so that rows share one warning.
        self.warnings.add_row(place, f"{field} was left out, since it {why.partition(': “')[0]}.")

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
        if field == "url" and self.options.link:
            return self.options.link_for(value)
        if field in READERS:
            return READERS[field](value)
        if field != "voided":
            return value
        if (answer := ANSWERS.get(str(value).strip().casefold())) is None:
            raise ValueError("must be true or false")
        return answer

    def _validated(self, place: str, values: dict[str, Any]) -> ImportedOutcome:
        """Return the outcome. An invalid field that may be left out is removed from `values`, with a warning."""
        try:
            return ImportedOutcome.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            field, why = str(problem["loc"][0]), explain_outcome(problem)
            if not self._may_be_left_out(field) and not self._may_be_undated(field):
                raise InvalidRequest(f"{self._at(place, field)}: {why}.") from error
        self._warn_left_out(place, field, why)
        del values[field]
        return self._validated(place, values)


def _digest(outcome: ImportedOutcome, **fields: Any) -> str:
    return digest(outcome.model_dump_json(exclude_defaults=True, **fields))


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None

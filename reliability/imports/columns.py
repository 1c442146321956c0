"""Which of a file's columns feeds which field."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from reliability.imports.cells import AMBIGUOUS_FIELDS
from reliability.imports.column_names import TIME_OF_DAY, bare, field_named, is_later_field
from reliability.imports.formats.source import TWICE, Cells, Record, Source
from reliability.imports.guessing import Guesses, guess, with_time_of_day
from reliability.imports.options import ImportOptions
from reliability.recording.loose_values import OtherKind
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import one_line

_MAX_IGNORED = 30
_MAX_OFFERED = 200
_DEEPEST_OFFERED = 4


class _Feed(NamedTuple):
    field: str
    column: str
    path: str  # A dotted path within the column's value.


class Columns:
    """Maps columns to fields, going by a file's first records.

    `used` and `ignored` grow as more records are read, because JSON has no header.
    """

    def __init__(self, source: Source, head: Iterable[Record], options: ImportOptions) -> None:
        self._by_name = not source.is_from_tool  # An eval tool may use our field names with other meanings.
        examples: dict[str, dict[str, None]] = {path: {} for path in source.results}  # Each column's values, in order.
        self.of_other_kind: dict[str, str] = {}  # By field: why the column of that name is ignored.
        for record in head:
            if self._by_name:
                self._note_other_kinds(record, options)
            for path, value in islice(_leaves(record.cells), _MAX_OFFERED):
                if path in examples or len(examples) < _MAX_OFFERED:
                    text = "" if value is None else str(value)[:100].strip()
                    examples.setdefault(path, {}).update({text: None} if text else {})
        # Mask the names, because in a file without a header they are really the cells of a row.
        self.offered = list(dict.fromkeys(filter(None, (masked(one_line(name), 2000) for name in examples))))
        guesses = Guesses({}, [], "", "") if source.is_from_tool else guess(examples, options)
        self.guessed, self.unread_date = guesses.columns, guesses.unread_date
        self.results = source.results or guesses.results
        if len(self.results) == 1:
            self.guessed["success"] = self.results[0]
        self._chosen = self.guessed | dict.fromkeys(self.of_other_kind, "") | options.columns
        self._chosen |= {field: "" for field in ("domain", "run") if getattr(options, field)}
        if guesses.time_of_day:
            self._chosen.setdefault(TIME_OF_DAY, guesses.time_of_day)
        self.used: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        self._feeds = lru_cache(maxsize=64)(self._find_feeds)

    def _note_other_kinds(self, record: Record, options: ImportOptions) -> None:
        for column, value in record.cells.items():
            if (field := field_named(column)) not in AMBIGUOUS_FIELDS or value is TWICE or field in options.columns:
                continue
            try:
                AMBIGUOUS_FIELDS[field](value)
            except OtherKind as error:
                shown = masked(one_line(str(value)), 60)
                why = f"The column {field} is ignored, since it {error}. {record.place} has “{shown}”."
                self.of_other_kind.setdefault(field, why)
            except ValueError:
                continue  # A faulty value costs only its own row's field.

    @property
    def unfound(self) -> list[str]:
        """Return the fields whose chosen column has been in no record so far."""
        return [field for field, source in self._chosen.items() if source and field not in self.used]

    def name_of(self, field: str) -> str:
        """Return what the file calls the field's column, for a message."""
        return self._chosen.get(field) or field

    def has_own_name(self, field: str) -> bool:
        return field not in self._chosen

    def is_mapped(self, field: str) -> bool:
        """Return whether the field is fed by a column that has another name."""
        source = self._chosen.get(field, "")
        return bool(source) and not (self._by_name and field_named(source) == field)

    def values(self, record: Record) -> dict[str, object]:
        cells, fixed = record.cells, record.fields
        values = {field: value for field, value in fixed.items() if field not in self._chosen} if fixed else {}
        for field, column, path in self._feeds(tuple(cells)):
            value = _follow(cells[column], path) if path else cells[column]
            if value is TWICE or field in values:
                if is_later_field(field):
                    continue
                raise InvalidRequest(f"{record.place}, column {field}: it appears twice.")
            if value is not None or not path:
                values[field] = value
                if field not in self.used:
                    self.used[field] = one_line(self._chosen.get(field) or column)
        if TIME_OF_DAY in values:
            values["occurredAt"] = with_time_of_day(values.get("occurredAt"), values.pop(TIME_OF_DAY))
        return values

    def _find_feeds(self, columns: tuple[str, ...]) -> list[_Feed]:
        feeds = [feed for field, source in self._chosen.items() if source and (feed := _feed(field, source, columns))]
        if self._by_name:
            named = ((field_named(column), column) for column in columns)
            feeds += [_Feed(field, column, "") for field, column in named if field and field not in self._chosen]
            used = {feed.column for feed in feeds}
            for column in columns:
                if column.strip() and column not in used and len(self.ignored) < _MAX_IGNORED:
                    self.ignored[masked(one_line(column), 60)] = None
        return feeds


def _feed(field: str, source: str, columns: Sequence[str]) -> _Feed | None:
    for spelled in (one_line, bare):
        for start, path in _splits(source):
            for column in columns:
                if spelled(column) == spelled(start):
                    return _Feed(field, column, path)
    return None


def _splits(path: str) -> list[tuple[str, str]]:
    """Return each way to split a dotted path into a name and the rest, longest name first. A name may contain dots."""
    return [(path, ""), *((path[: dot.start()], path[dot.end() :]) for dot in [*re.finditer(r"\.", path)][::-1])]


def _follow(value: object, path: str) -> object:
    if not path:
        return value
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    return next((_follow(value[name], rest) for name, rest in _splits(path) if name in value), None)


def _leaves(cells: Cells, depth: int = 1) -> Iterator[tuple[str, object]]:
    for name, value in cells.items():
        if not isinstance(value, dict | list):
            yield name, value
        elif isinstance(value, dict) and depth < _DEEPEST_OFFERED:
            yield from ((f"{name}.{path}", leaf) for path, leaf in _leaves(value, depth + 1))

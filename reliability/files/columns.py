"""Which of a file's columns feeds which field."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from reliability.files.formats import TWICE, Cells, Record, Source
from reliability.files.names import USUAL_NAMES, bare, field_named
from reliability.files.options import ImportOptions
from selfmodel_common.dates import find_day_first, read_date
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.text import one_line, shorten

_MAX_IGNORED = 30
_MAX_OFFERED = 200
_DEEPEST_OFFERED = 4
_ALWAYS_GUESSED = {"occurredAt", "task"}


class _Feed(NamedTuple):
    field: str
    column: str
    path: str  # Within the column's value.


class Columns:
    """Made from a file's first records. `used` and `ignored` grow as more are read, since JSON has no header."""

    def __init__(self, source: Source, head: Iterable[Record], options: ImportOptions) -> None:
        self._by_name = not source.run  # An eval tool's names mean other things than ours.
        examples = dict.fromkeys(source.results, "")
        for record in head:
            for path, value in islice(_leaves(record.cells), _MAX_OFFERED):
                if not examples.get(path) and (path in examples or len(examples) < _MAX_OFFERED):
                    examples[path] = "" if value is None else str(value)[:100].strip()
        self.offered = list(dict.fromkeys(filter(None, map(one_line, examples))))
        self.guessed = _guesses(examples, options) if self._by_name else {}
        has_time = "occurredAt" in {*self.guessed, *options.columns, *map(field_named, examples)}
        dates = [each for each in examples if bare(each) in USUAL_NAMES["occurredAt"] and bare(each) != "time"]
        self.unread_date = one_line(dates[0]) if dates and self._by_name and not has_time else ""
        if len(source.results) == 1:
            self.guessed["success"] = source.results[0]
        self._chosen = self.guessed | options.columns
        self._chosen |= {field: "" for field in ("domain", "run") if getattr(options, field)}
        self.used: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        self._feeds = lru_cache(maxsize=64)(self._find_feeds)

    @property
    def unfound(self) -> list[str]:
        """The fields whose source no record has had so far."""
        return [field for field, source in self._chosen.items() if source and field not in self.used]

    def has_own_name(self, field: str) -> bool:
        return field not in self._chosen

    def values(self, record: Record) -> dict[str, object]:
        values = {field: value for field, value in record.fields.items() if field not in self._chosen}
        for field, column, path in self._feeds(tuple(record.cells)):
            value = _follow(record.cells[column], path)
            if value is TWICE or field in values:
                raise InvalidRequest(f"{record.place}, column {field}: it appears twice.")
            if value is not None or not path:
                values[field] = value
                self.used.setdefault(field, self._chosen.get(field) or one_line(column))
        return values

    def _find_feeds(self, columns: tuple[str, ...]) -> list[_Feed]:
        feeds = [feed for field, source in self._chosen.items() if source and (feed := _feed(field, source, columns))]
        if self._by_name:
            named = ((field_named(column), column) for column in columns)
            feeds += [_Feed(field, column, "") for field, column in named if field and field not in self._chosen]
            used = {feed.column for feed in feeds}
            for column in columns:
                if column.strip() and column not in used and len(self.ignored) < _MAX_IGNORED:
                    self.ignored[shorten(one_line(column), 60)] = None
        return feeds


def _feed(field: str, source: str, columns: Sequence[str]) -> _Feed | None:
    for spelled in (one_line, bare):
        for start, path in _splits(source):
            for column in columns:
                if spelled(column) == spelled(start):
                    return _Feed(field, column, path)
    return None


def _splits(path: str) -> list[tuple[str, str]]:
    """Each way to take a first name off a dotted path, the longest first: a name may have dots of its own."""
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


def _guesses(examples: Mapping[str, str], options: ImportOptions) -> dict[str, str]:
    """`examples` has the first value of each column."""
    present = set(map(field_named, examples))
    # Whoever uses our names for these two knows the rest, and a column "error" must not slip into their prompts.
    fields = _ALWAYS_GUESSED if {"domain", "success"} <= present else set(USUAL_NAMES)
    taken = set(map(bare, options.columns.values()))
    free = {bare(column): column for column in examples if bare(column) not in taken}
    guesses: dict[str, str] = {}
    for field in sorted(fields - present - options.columns.keys()):
        for column in (free[name] for name in USUAL_NAMES[field] if name in free):
            if field != "occurredAt" or _is_date(column, one_line(examples[column])):
                guesses.setdefault(field, one_line(column))
    return guesses


def _is_date(column: str, text: str) -> bool:
    if bare(column) == "time" and re.fullmatch(r"\d{1,9}([.,]\d+)?", text):
        return False  # A duration, which might pass for a spreadsheet's day number.
    try:
        read_date(text, day_first=bool(find_day_first([text])))
    except ValueError:
        return False
    return True

"""Reading rows from JSON: one object after another, a list of objects, or such a list inside one object."""

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any

from reliability.imports.column_names import field_named
from reliability.imports.formats.json_stream import JsonStream, LongList
from reliability.imports.formats.source import Record, Records, Source
from selfmodel_common.decoding import as_text
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.text import one_line, shorten

OpenJson = Callable[[], AbstractContextManager[JsonStream]]
Objects = Generator[tuple[str, dict[str, Any]], None, None]

_WHOLE = "."  # As the path of the rows, it stands for the file's own objects.
_AN_OUTCOMES_LISTS = {"mistakes", "history"}
_DEEPEST_LIST = 6


@contextmanager
def json_in(file: IO[bytes], encoding: str) -> Iterator[JsonStream]:
    with as_text(file, encoding) as text:
        yield JsonStream(text)


def objects_at(opened: OpenJson, noun: str, path: str = "") -> Objects:
    """Yield each object of the list with its place. The place has the item's number, since a list is often one line."""
    with opened() as stream:
        number = 0
        while stream.peek_past_comments():
            for line, item in stream.listed_at(path):
                number += 1
                place = f"{noun} {number}" + (f" (line {line})" if line > 1 else "")
                if not isinstance(item, dict):
                    raise InvalidRequest(f"{place}: each item of the list must be a JSON object.")
                yield place, item
            if not path and stream.peek_past_comments():
                raise InvalidRequest(f"Line {stream.line}: there is more after the end of the list.")


class JsonList(Source):
    format = "JSON list"

    def __init__(self, opened: OpenJson, path: str = "") -> None:
        self.opened, self.path = opened, path

    def records(self) -> Records:
        for place, item in objects_at(self.opened, "Item", self.path):
            yield Record(place, item)


class JsonLines(Source):
    """One object after another. An object may be indented over several lines."""

    format = "JSON Lines"

    def __init__(self, opened: OpenJson) -> None:
        self.opened = opened

    def records(self) -> Records:
        with self.opened() as stream:
            while stream.peek_past_comments():
                place, item = f"Line {stream.line}", stream.value()
                if not isinstance(item, dict):
                    raise InvalidRequest(f"{place}: each line must be one JSON object.")
                yield Record(place, item)


def chosen_rows(opened: OpenJson, first: dict[str, Any], path: str, *, is_list: bool) -> Source:
    """Return the rows at the path that a person gave. `first` is the file's first object, or its outline."""
    if path == _WHOLE:
        return JsonList(opened) if is_list else JsonLines(opened)
    with opened() as stream:
        while stream.peek_past_comments():
            if any(isinstance(item, dict) for _, item in stream.listed_at(path)):
                return JsonList(opened, path)
    raise _question(f"“{path}” is no list of objects in this file.", list(_lists_in(first)))


def rows_within(opened: OpenJson, outline: dict[str, Any]) -> Source:
    """Return the rows of a file that is one object. Its own result may be the verdict on a whole run, so ask."""
    fields, lists = set(map(field_named, outline)), list(_lists_in(outline))
    if {"domain", "success"} <= fields or set(lists) <= (_AN_OUTCOMES_LISTS if "success" in fields else set()):
        return JsonLines(opened)
    on_top = [name for name, member in outline.items() if isinstance(member, LongList) and member.of_objects]
    if len(on_top) == 1 and "success" not in fields:
        return JsonList(opened, on_top[0])
    raise _question(f"Which list has the results? If the file is one outcome, answer “{_WHOLE}”.", lists)


def _question(text: str, lists: list[str]) -> InvalidRequest:
    return InvalidRequest(f"{text} It has: {shorten(one_line(', '.join(lists)), 600) or 'none'}.", field="rows")


def _lists_in(value: dict[str, Any], depth: int = 1) -> Iterator[str]:
    """Yield the path of each list of objects, and of each object that is used as such a list."""
    for name, member in value.items():
        if isinstance(member, LongList):
            yield from [name] if member.of_objects else []
        elif isinstance(member, list):
            yield from [name] if member and all(isinstance(each, dict) for each in member) else []
        elif isinstance(member, dict) and depth < _DEEPEST_LIST:
            if len(member) > 1 and all(isinstance(each, dict) for each in member.values()):
                yield name
            yield from (f"{name}.{path}" for path in _lists_in(member, depth + 1))

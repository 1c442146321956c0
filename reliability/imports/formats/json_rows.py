"""Reading rows from JSON: one object after another, a list of objects, or such a list inside one object."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from reliability.imports.formats.json_stream import JsonStream
from reliability.imports.formats.source import Record, Records, Source
from selfmodel_common.errors import InvalidRequest

OpenJson = Callable[[], AbstractContextManager[JsonStream]]


def objects_at(opened: OpenJson, noun: str, *path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object of the list with its place. The place has the item's number, since a list is often one line."""
    with opened() as stream:
        stream.peek_past_comments()
        for number, (line, item) in enumerate(stream.listed_at(*path), 1):
            place = f"{noun} {number}" + (f" (line {line})" if line > 1 else "")
            if not isinstance(item, dict):
                raise InvalidRequest(f"{place}: each item of the list must be a JSON object.")
            yield place, item
        if not path and stream.peek_past_comments():
            raise InvalidRequest(f"Line {stream.line}: there is more after the end of the list.")


class JsonList(Source):
    format = "JSON list"

    def __init__(self, opened: OpenJson, *path: str) -> None:
        self.opened, self.path = opened, path

    def records(self) -> Records:
        for place, item in objects_at(self.opened, "Item", *self.path):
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

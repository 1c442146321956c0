"""Walking a JSON text of any size, one value at a time.

The standard decoder does the parsing. The streaming libraries refuse NaN, which Inspect, Python and pandas all write.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from reliability.imports.formats.source import MAX_RECORD, TOO_LONG, as_cells
from selfmodel_common.errors import InvalidRequest

# Numbers stay as written, like a CSV's cells. NaN stands for a missing value.
_JSON = json.JSONDecoder(object_pairs_hook=as_cells, parse_int=str, parse_float=str, parse_constant=lambda name: None)
_SPACE = re.compile(r"[\s\ufeff]*")
_REST_OF_LINE = re.compile(r"[^\n]*")
_READ = 64 * 1024
_MAX_PARTS = 500_000
_MAX_MEMBERS = 10_000


class LongList(NamedTuple):
    """Stands in an outline for a list that was skipped."""

    of_objects: bool
    length: int


class JsonStream:
    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self._line, self._line_start, self._counted = 1, 0, 0

    @property
    def line(self) -> int:
        if breaks := self._buffer.count("\n", self._counted, self._at):
            self._line += breaks
            self._line_start = self._buffer.rindex("\n", self._counted, self._at) + 1
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """Return the next character that is not white space, or "" at the end of the text."""
        self._skip(_SPACE)
        return self._buffer[self._at : self._at + 1]

    def peek_past_comments(self) -> str:
        """Like `peek`, but also skip comment lines and a model's code fences. Use it between top-level values."""
        while (start := self.peek()) and start in "#/`":
            self._skip(_REST_OF_LINE)
        return start

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _JSON.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # No token spans two lines, so reading more cannot mend an error before the buffer's last line.
                if self._buffer.find("\n", error.pos) >= 0 or not self._read_more():
                    self._at = error.pos
                    raise self._fault(error.msg) from error
            except RecursionError as error:
                raise InvalidRequest(f"Line {self.line}: this JSON is nested too deeply.") from error
            else:
                # A number at the end of the buffer may be incomplete, as "1" is of "1e-5".
                if len(self._buffer) - end > 2 or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[None]:
        """Yield just before each item of the next list. The caller must read the item."""
        return self._parts("[", "]")

    def members(self) -> Iterator[str]:
        """Yield the name of each member of the next object. The caller must read the member's value."""
        for _ in self._parts("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting property name enclosed in double quotes")
            name = self.value()
            self._expect(":")
            yield name

    def outline(self, depth: int = 2) -> Any:
        """Return the next value with a `LongList` for each list in its top levels, since those lists may be long."""
        if self.peek() == "[":
            kinds = Counter(isinstance(self.value(), dict) for _ in self.items())
            return LongList(set(kinds) == {True}, kinds.total())
        if self.peek() != "{" or not depth:
            return self.value()
        outline: dict[str, Any] = {}
        for name in self.members():
            member = self.outline(depth - 1)
            if len(outline) < _MAX_MEMBERS:
                outline[name] = member
        return outline

    def listed_at(self, path: str) -> Iterator[tuple[int, Any]]:
        """Read the next value, and yield each item of the list at the dotted path, with its line number.

        A list on the way is entered at the item that the path numbers, or else at every item. An object at the end
        counts as a list of its objects, each with its name as `key`.
        """
        if self.peek() == "[":
            index, _, rest = path.partition(".")
            for number, _item in enumerate(self.items()):
                if self.peek() and not path:
                    yield self.line, self.value()
                elif index == str(number):
                    yield from self.listed_at(rest)
                elif self.peek() == "{" and not index.isdigit():
                    yield from self.listed_at(path)
                else:
                    self.outline()
        elif self.peek() == "{":
            for name in self.members():
                if self.peek() == "{" and not path:
                    yield self.line, {"key": name} | self.value()
                elif path and f"{path}.".startswith(f"{name}."):
                    yield from self.listed_at(path[len(name) + 1 :])
                else:
                    self.outline()
        else:
            self.value()

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._at += 1

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"Expecting '{mark}'")
        self._at += 1

    def _skip(self, pattern: re.Pattern[str]) -> None:
        while match := pattern.match(self._buffer, self._at):
            self._at = match.end()
            if self._at < len(self._buffer) or not self._read_more():
                return

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        parts = self._buffer.count("[", self._at) + self._buffer.count("{", self._at)
        if pending >= MAX_RECORD or parts > _MAX_PARTS:
            raise InvalidRequest(f"Line {self.line}: {TOO_LONG}, with {_MAX_PARTS:,} lists and objects.")
        more = self._text.read(min(max(_READ, pending), MAX_RECORD - pending))
        if more and self.line:  # Reading `self.line` counts the lines before they are dropped.
            self._buffer, self._line_start = self._buffer[self._at :] + more, self._line_start - self._at
            self._at = self._counted = 0
        return bool(more)

    def _fault(self, cause: str) -> InvalidRequest:
        return InvalidRequest(f"Line {self.line}, column {self._at - self._line_start + 1}: not valid JSON ({cause}).")

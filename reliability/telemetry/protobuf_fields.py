"""Splitting a protobuf message into its fields, without parsing or copying them."""

from collections.abc import Iterator
from typing import NamedTuple

_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Field(NamedTuple):
    number: int
    content: memoryview
    whole: memoryview  # With its tag and length.


def fields_in(message: memoryview) -> Iterator[Field]:
    """Yield each field. A message that is malformed raises ValueError."""
    end = 0
    while (first := end) < len(message):
        tag, start = _varint(message, first)
        number, kind = divmod(tag, 8)
        if kind == _SIZED:
            size, start = _varint(message, start)
        elif kind == _VARINT:
            size = _varint(message, start)[1] - start
        else:
            size = _FIXED_SIZES.get(kind, len(message))
        if not number or (end := start + size) > len(message):
            raise ValueError("The field is cut off, or is of no known kind")
        yield Field(number, message[start:end], message[first:end])


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise ValueError("The number has no end")

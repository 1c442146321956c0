"""Reading an uploaded or saved file as text."""

import io
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from inventory.errors import InvalidRequest

_SAMPLE_SIZE = 4 * 1024 * 1024
_NOT_TEXT = "This is not UTF-8, UTF-16 or Windows-1252 text throughout. Save it as text or CSV in UTF-8."


def lines_of(file: IO[bytes]) -> Iterator[str]:
    """Every line from the start of the file, with its ending, without holding the file in memory."""
    file.seek(0)
    sample = b"".join(file.readlines(_SAMPLE_SIZE))  # Whole lines, so that no character is cut in two.
    sample += b"\0" * (file.read(1) == b"\0")  # UTF-16 ends a line in two bytes.
    match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if match is None:
        raise InvalidRequest(_NOT_TEXT)
    file.seek(0)
    text = io.TextIOWrapper(file, match.encoding, newline="")
    try:
        for line in text:
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InvalidRequest(_NOT_TEXT) from error
    finally:
        if not file.closed:
            text.detach()  # Or it would close the caller's file.

"""Reading an uploaded or saved file as text."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO

from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared import decoding

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_NOT_TEXT = "This is not UTF-8, UTF-16 or Windows-1252 text throughout. Save it as text or CSV in UTF-8."


def encoding_of(file: IO[bytes]) -> str:
    try:
        return decoding.encoding_of(file)
    except UnicodeError as error:
        raise InvalidRequest(_NOT_TEXT, field="encoding") from error


@contextmanager
def as_text(file: IO[bytes], encoding: str, *, newline: str | None = None) -> Iterator[IO[str]]:
    """Yield the file as text, from its start. The file stays open afterwards."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline=newline)
    try:
        yield text
    except UnicodeError as error:
        is_usual = codecs.lookup(encoding).name in _ENCODINGS
        raise InvalidRequest(_NOT_TEXT if is_usual else f"This is not {encoding} text.", field="encoding") from error
    finally:
        if not file.closed:
            text.detach()


def lines_of(file: IO[bytes], encoding: str = "") -> Generator[str, None, None]:
    """Yield every line from the start of the file, with its line ending, without holding the file in memory."""
    with as_text(file, encoding or encoding_of(file), newline="") as text:
        for line in text:
            yield line.removeprefix("\ufeff")

"""Reading an uploaded or saved file as text."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from selfmodel_common.errors import InvalidRequest

_SAMPLE_SIZE = 4 * 1024 * 1024
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_NOT_TEXT = "This is not UTF-8, UTF-16 or Windows-1252 text throughout. Save it as text or CSV in UTF-8."


def encoding_of(file: IO[bytes]) -> str:
    sample = _sample(file)
    if encoding := chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"]:
        return encoding
    raise InvalidRequest(_NOT_TEXT, field="encoding")


@contextmanager
def as_text(file: IO[bytes], encoding: str, *, newline: str | None = None) -> Iterator[IO[str]]:
    """The file from its start. It stays open afterwards."""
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
    """Every line from the start of the file, with its ending, without holding the file in memory."""
    with as_text(file, encoding or encoding_of(file), newline="") as text:
        for line in text:
            yield line.removeprefix("\ufeff")


def _sample(file: IO[bytes]) -> bytes:
    """The first stretch that is more than ASCII, in whole lines so that no character is cut in two."""
    file.seek(0)
    while (sample := file.read(_SAMPLE_SIZE) + file.readline(_SAMPLE_SIZE)) and sample.isascii():
        pass
    return sample.removesuffix(b"\n") if len(sample) % 2 else sample  # That byte may be half of UTF-16's line feed.

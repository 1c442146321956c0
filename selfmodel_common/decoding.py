"""Reading an uploaded or saved file as text."""

import io
from collections.abc import Iterator
from typing import IO

import chardet

from selfmodel_common.errors import InvalidRequest

_SAMPLE_SIZE = 4 * 1024 * 1024
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_NOT_TEXT = "This is not UTF-8, UTF-16 or Windows-1252 text throughout. Save it as text or CSV in UTF-8."


def lines_of(file: IO[bytes]) -> Iterator[str]:
    """Every line from the start of the file, with its ending, without holding the file in memory."""
    sample = _sample(file)
    encoding = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidRequest(_NOT_TEXT)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        for line in text:
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InvalidRequest(_NOT_TEXT) from error
    finally:
        if not file.closed:
            text.detach()  # Or it would close the caller's file.


def _sample(file: IO[bytes]) -> bytes:
    """The first stretch that is more than ASCII, in whole lines so that no character is cut in two."""
    file.seek(0)
    while (sample := file.read(_SAMPLE_SIZE) + file.readline()) and sample.isascii():
        pass
    return sample.removesuffix(b"\n") if len(sample) % 2 else sample  # That byte may be half of UTF-16's line feed.

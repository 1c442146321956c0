"""The rule for a text file's encoding: a byte order mark decides, or else UTF-8, or else Windows-1252."""

import codecs
from collections.abc import Iterator
from typing import IO

_BY_MARK = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_CHUNK = 1024 * 1024
# These are the control characters that text never needs.
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])


def encoding_of(file: IO[bytes]) -> str:
    """Return the file's encoding, without holding the file in memory. Raise UnicodeError if it has none."""
    file.seek(0)
    head = file.read(4096)
    if head.startswith(codecs.BOM_UTF32_LE):  # The mark of UTF-32 starts like that of UTF-16.
        raise UnicodeError("The file is UTF-32.")
    if marked := next((name for mark, name in _BY_MARK.items() if head.startswith(mark)), None):
        return marked
    try:
        for _ in _as_utf_8(file, "strict"):
            pass
        encoding, tolerance = "utf-8", 0.25
    except UnicodeDecodeError:
        if _is_mostly_utf_8(file):  # Reading it as Windows-1252 would garble every letter that is not broken.
            raise
        encoding, tolerance = "cp1252", 0.01  # Nearly any bytes decode as Windows-1252, so be stricter.
    if sum(map(head.count, _CONTROLS)) > tolerance * len(head):
        raise UnicodeError("The file is not text.")
    return encoding


def _as_utf_8(file: IO[bytes], errors: str) -> Iterator[str]:
    file.seek(0)
    return codecs.iterdecode(iter(lambda: file.read(_CHUNK), b""), "utf-8", errors)


def _is_mostly_utf_8(file: IO[bytes]) -> bool:
    """Say whether at most half of the characters beyond ASCII are broken. In Windows-1252 nearly all would be."""
    beyond_ascii = broken = 0
    for text in _as_utf_8(file, "replace"):
        beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
        broken += text.count("\ufffd")
    return 2 * broken <= beyond_ascii

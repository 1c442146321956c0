"""How outside text is decoded, cleaned, compared and shortened. tests/agreement holds it to the server's rules."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

NAME_LENGTH = 255
TEXT_LENGTH = 2000

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_TERMINAL_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
# Controls other than white space, halves of surrogate pairs, and the invisible marks that reorder or split a name.
_UNPRINTABLE = r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
_DROPPED = re.compile(f"{_TERMINAL_ESCAPE}|{_UNPRINTABLE}")


def read_text(path: Path) -> str:
    """A file that a person may have saved as UTF-8, UTF-16 or Windows-1252."""
    import chardet

    data = path.read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    with suppress(UnicodeError):
        if encoding:
            return data.decode(encoding)
    raise ValueError(f"{path} is not text in a known encoding: save it as UTF-8.")


def clean(text: str) -> str:
    """Printable text that keeps its line breaks and tabs."""
    return unicodedata.normalize("NFC", "\n".join(_DROPPED.sub("", text).splitlines())).strip()


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def fold(text: str) -> str:
    """The form in which the server finds two spellings equal."""
    return unicodedata.normalize("NFC", one_line(text).casefold())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def shorten_middle(text: str, limit: int) -> str:
    """For logs and tracebacks, whose end says the most."""
    head = limit // 5
    return text if len(text) <= limit else f"{text[:head]}\n…\n{text[-(limit - head - 3) :]}"


def checked_name(text: str, label: str, limit: int = NAME_LENGTH) -> str:
    """A name is never shortened, since that could make it another name."""
    name = one_line(text)
    if not name:
        raise ValueError(f"The {label} must not be blank.")
    if len(name) > limit:
        raise ValueError(f"The {label} has {len(name)} characters; the limit is {limit}.")
    return name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

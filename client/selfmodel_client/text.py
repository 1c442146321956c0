"""Reading text files, and fitting text to the server's limits."""

from contextlib import suppress
from pathlib import Path

from selfmodel_client.shared.text import one_line

NAME_LENGTH = 255
TEXT_LENGTH = 2000

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def read_text(path: Path) -> str:
    """A file that a person may have saved as UTF-8, UTF-16 or Windows-1252."""
    import chardet

    data = path.read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    with suppress(UnicodeError):
        if encoding:
            return data.decode(encoding)
    raise ValueError(f"{path} is not text in a known encoding: save it as UTF-8.")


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

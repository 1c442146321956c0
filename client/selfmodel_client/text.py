"""Reading text files, and fitting text to the server's limits."""

from io import BytesIO
from pathlib import Path

from selfmodel_client.shared.decoding import encoding_of
from selfmodel_client.shared.text import one_line

DOMAIN_LENGTH = 100
NAME_LENGTH = 255
TEXT_LENGTH = 2000


def read_text(path: Path) -> str:
    """Read a file that a person may have saved as UTF-8, UTF-16 or Windows-1252. Line endings stay as they are."""
    data = path.read_bytes()
    try:
        return data.decode(encoding_of(BytesIO(data)))
    except UnicodeError:
        raise ValueError(f"{path} is not text in a known encoding: save it as UTF-8.") from None


def shorten_middle(text: str, limit: int) -> str:
    """Cut the middle out of a long text, since the end of a log or traceback says the most."""
    head = limit // 5
    return text if len(text) <= limit else f"{text[:head]}\n…\n{text[-(limit - head - 3) :]}"


def checked_name(text: str, label: str, limit: int = NAME_LENGTH) -> str:
    """Return the name on one line. A name that is too long is refused, since cutting it could make another name."""
    name = one_line(text)
    if not name:
        raise ValueError(f"The {label} must not be blank.")
    if len(name) > limit:
        raise ValueError(f"The {label} has {len(name)} characters; the limit is {limit}.")
    return name

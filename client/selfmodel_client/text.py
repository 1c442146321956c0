"""How outside text is decoded, cleaned, compared and shortened."""

import re
import unicodedata
from pathlib import Path

NAME_LENGTH = 255
TEXT_LENGTH = 2000

_UNPRINTABLE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"  # Terminal escape sequences.
    r"|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
)


def read_text(path: Path) -> str:
    """A file that a person may have saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    )
    # The library ranks by how natural a text looks, and so would take short UTF-8 with an arrow for Windows-1252.
    match = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if match is None or "\0" in str(match):
        raise ValueError(f"{path} is not text in a known encoding: save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


def clean(text: str) -> str:
    """Printable text that keeps its line breaks and tabs."""
    return unicodedata.normalize("NFC", "\n".join(_UNPRINTABLE.sub("", text).splitlines())).strip()


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def fold(text: str) -> str:
    """The form in which the server finds two spellings equal."""
    return one_line(text).casefold()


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
    return f"{count} {noun}{'' if count == 1 else 's'}"

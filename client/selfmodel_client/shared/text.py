"""How outside text is cleaned, compared and searched."""

import re
import unicodedata
from itertools import groupby

_TERMINAL_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
# These are controls other than white space, halves of surrogate pairs, and invisible marks that reorder or split text.
_UNPRINTABLE = r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
_DROPPED = re.compile(f"{_TERMINAL_ESCAPE}|{_UNPRINTABLE}")
_MAYBE_ACCENTS = re.compile(r"[^\w\x00-\x7f]{32,}")


def clean(text: str) -> str:
    """Return the text trimmed and printable, with its line breaks and tabs kept."""
    if text.isascii() and text.isprintable():
        return text.strip()
    printable = "\n".join(_DROPPED.sub("", text).splitlines())
    return unicodedata.normalize("NFC", _MAYBE_ACCENTS.sub(_in_canonical_order, printable)).strip()


def _in_canonical_order(run: re.Match[str]) -> str:
    # `normalize` would sort a pile of accents in quadratic time, holding up every thread for minutes.
    parts = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    piles = groupby(parts, lambda part: unicodedata.combining(part) > 0)
    return "".join("".join(sorted(pile, key=unicodedata.combining)) for _, pile in piles)


def one_line(text: str) -> str:
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(clean(text).split())


def fold(text: str) -> str:
    """Return the form in which two spellings of a name or lesson are equal."""
    return unicodedata.normalize("NFC", one_line(text).casefold())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

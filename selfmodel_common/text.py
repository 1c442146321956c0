"""How outside text is cleaned, compared and searched."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from django.db.models import Q

from selfmodel_common.secret_shapes import mask

_TERMINAL_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
# Controls other than white space, halves of surrogate pairs, and the invisible marks that reorder or split a name.
_UNPRINTABLE = r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
_DROPPED = re.compile(f"{_TERMINAL_ESCAPE}|{_UNPRINTABLE}")
_MAYBE_ACCENTS = re.compile(r"[^\w\x00-\x7f]{32,}")
_LONGEST_SECRET = 10_000


def clean(text: str) -> str:
    """Printable, trimmed text that keeps its line breaks and tabs."""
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
    """The form in which two spellings of a name or lesson are equal."""
    return unicodedata.normalize("NFC", one_line(text).casefold())


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=256)  # A batch repeats a few names and lessons.
def key_of(text: str) -> str:
    """A short, indexable stand-in for the folded text."""
    return digest(fold(text))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def masked(text: str, limit: int) -> str:
    """Masked before it is cut, since half a secret is not recognised. What lies far past the limit is not read."""
    return shorten(mask(text[: limit + _LONGEST_SECRET]), limit)


def fitted(name: str, limit: int) -> str:
    """A name that is not ours to refuse, cut to the limit in a way that keeps it apart from others."""
    name = one_line(name)
    return name if len(name) <= limit else f"{name[: limit - 9]}…{digest(name)[:8]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def matching(text: str, *fields: str, whole: bool = False) -> Q:
    """Rows where any field holds the text, in any letter case, alike on both databases."""
    if text.isascii():
        lookup, value = "iexact" if whole else "icontains", text
    else:  # SQLite folds only ASCII, and PostgreSQL folds by its locale, so spell the cases out.
        pattern = "".join(f"(?:{'|'.join(map(re.escape, {c, c.lower(), c.upper()}))})" for c in text)
        lookup, value = "regex", f"^{pattern}$" if whole else pattern
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)

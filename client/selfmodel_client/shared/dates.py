"""Dates and times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)

_DAY_AND_MONTH = re.compile(r"(?<![\w./:+-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/])")
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]|$)")
_DOTTED_TIME = re.compile(r"([^:]*\d,?[T ])(\d\d?\.\d\d(?:\.\d\d)?)(Z| ?[+-][\d:]+| ?[AaPp][Mm])?")
_KNOWN_ORDER = re.compile(rf"(?:19|20)\d\d(?:[-/. ]+\d\d?[-/. ]|\d{{4}})|{_MONTH}", re.IGNORECASE)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (Serial dates have no zone.)
_FILLERS = datetime(2000, 1, 1), datetime(2004, 3, 2)  # noqa: DTZ001
_NOT_A_DATE = "is not a date: write it as 2026-05-12 or 2026-05-12 09:30"


class AmbiguousDate(ValueError):
    pass


def find_day_first(texts: Iterable[str]) -> bool | None:
    """Whether the day comes before the month, going by the first date that can only be read one way."""
    for text in texts:
        if (parts := _DAY_AND_MONTH.search(_with_colons(text))) and (int(parts[1]) > 12) != (int(parts[3]) > 12):
            return int(parts[1]) > 12
    return None


def read_date(text: str, *, day_first: bool | None) -> datetime:
    """The time is naive if the text gives no offset. Raises ValueError, with a message that follows the text."""
    text = _with_colons(text)
    if _ISO_START.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", text):
        return datetime.fromtimestamp(float(text[:10] + "." + text[10:].lstrip(".")), UTC)
    if re.fullmatch(r"[34567]\d{4}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    text = _DAY_AND_MONTH.sub(lambda parts: _as_iso(parts, day_first), text, count=1)
    if not _KNOWN_ORDER.search(text) or re.fullmatch(r"[\d-]{10}[+-][\d:]+", text):  # dateutil would guess.
        raise ValueError(_NOT_A_DATE)
    # dateutil would read GMT+2 as two hours behind.
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)|\([A-Za-z ]+\)$", "", text)
    try:
        one, other = (parser.parse(text, default=filler, tzinfos=_zone_offset) for filler in _FILLERS)
        one.utcoffset()  # Refuses an offset of a day or more.
    except _UnknownZone:
        raise
    except (ValueError, OverflowError):
        raise ValueError(_NOT_A_DATE) from None
    if one != other:
        raise ValueError("lacks its day, month or year")
    return one


def _with_colons(text: str) -> str:
    """The time 09.30 as 09:30, or it would pass for a fraction of a second past nine."""
    parts = _DOTTED_TIME.fullmatch(text)
    return f"{parts[1]}{parts[2].replace('.', ':')}{parts[3] or ''}" if parts else text


def _as_iso(parts: re.Match[str], day_first: bool | None) -> str:
    first, second, year = int(parts[1]), int(parts[3]), parts[4]
    if len(year) == 2 and parts[2] == "-":
        raise ValueError("could start or end with its year: write the year in full")
    if day_first is None and first != second and max(first, second) <= 12:
        raise AmbiguousDate("could be day/month or month/day, and no date in the file settles it")
    day, month = (first, second) if day_first else (second, first)
    if month > 12:
        raise ValueError(f"is not a date with the {'day' if day_first else 'month'} first, as the others are")
    return f"{year if len(year) == 4 else f'20{year}'}-{month:02}-{day:02}"


class _UnknownZone(ValueError):
    pass


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise _UnknownZone(f"has the zone {name}, which several places use: give an offset such as +02:00")
    return offset

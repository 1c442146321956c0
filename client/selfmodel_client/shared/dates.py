"""Reading dates and times as people and spreadsheets write them, for imports and for gap lines.

dateutil does the parsing. The rules here keep it from guessing, which it would do for almost any text.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
# This matches Unix time, or a spreadsheet's day number.
_NUMBER = re.compile(r"(?P<unix>1\d{9}(?:\d{3}|\.\d+)?)|[3-7]\d{4}(?:[.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\w./:+-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/])")
_DOTTED_TIME = re.compile(r"([^:]*\d,?[T ])(\d\d?\.\d\d(?:\.\d\d)?)(Z| ?[+-][\d:]+| ?[AaPp][Mm])?")
# The year comes first or the month has a name. A bare day with an offset is excluded: dateutil takes that for a time.
_NEEDS_NO_GUESS = re.compile(
    rf"(?![\d-]{{10}}[+-][\d:]+$).*?(?:(?:^\d\d|19|20)\d\d[-/. ]+\d\d?[-/. ]|(?:19|20)\d{{6}}|{MONTH_NAME})", re.I
)
_ZONE_NAME = re.compile(r"(?:UTC|GMT)(?=[+-]\d)|\([A-Za-z ]+\)$")  # dateutil would read GMT+2 as two hours behind.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (Serial dates have no zone.)
# dateutil fills in a missing part from a default. Two different defaults show whether it had to.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)  # noqa: DTZ001
_NOT_A_DATE = "is not a date: write it as 2026-05-12 or 2026-05-12 09:30"


class AmbiguousDate(ValueError):
    """The day and the month could be either way round."""


class _UnknownZone(ValueError):
    pass


def find_day_first(texts: Iterable[str]) -> bool | None:
    """Say whether the day comes before the month, going by the first date that can only be read one way."""
    for text in texts:
        if (parts := _DAY_AND_MONTH.search(_with_colons(text))) and (int(parts[1]) > 12) != (int(parts[3]) > 12):
            return int(parts[1]) > 12
    return None


def read_date(text: str, *, day_first: bool | None) -> datetime:
    """Return the time, which is naive if the text gives no offset. An error's message is worded to follow the text."""
    text = _with_colons(text)
    if text[4:5] == text[7:8] == "-" and text[10:11] in "T ":  # ISO 8601 is the usual form, and dateutil is slow.
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if number := _NUMBER.fullmatch(text):
        if number["unix"]:
            return datetime.fromtimestamp(float(f"{text[:10]}.{text[10:].lstrip('.')}"), UTC)
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    text = _DAY_AND_MONTH.sub(lambda parts: _as_iso(parts, day_first), text, count=1)
    if not _NEEDS_NO_GUESS.match(text):
        raise ValueError(_NOT_A_DATE)
    try:
        one, other = (parser.parse(_ZONE_NAME.sub("", text), default=each, tzinfos=_zone_offset) for each in _DEFAULTS)
        one.utcoffset()  # This refuses an offset of a day or more.
    except _UnknownZone:
        raise
    except (ValueError, OverflowError):
        raise ValueError(_NOT_A_DATE) from None
    if one != other:
        raise ValueError("lacks its day, month or year")
    return one


def _with_colons(text: str) -> str:
    """Rewrite the time 09.30 as 09:30, or it would pass for a fraction of a second past nine."""
    parts = _DOTTED_TIME.fullmatch(text)
    return f"{parts[1]}{parts[2].replace('.', ':')}{parts[3] or ''}" if parts else text


def _as_iso(parts: re.Match[str], day_first: bool | None) -> str:
    first, second, year = int(parts[1]), int(parts[3]), parts[4]
    if len(year) == 2 and parts[2] == "-":
        raise ValueError("could start or end with its year: write the year in full")
    if day_first is None and first != second and {first, second} <= {*range(1, 13)}:
        raise AmbiguousDate("could be day/month or month/day, and no date in the file settles it")
    day, month = (first, second) if day_first else (second, first)
    if month > 12:
        raise ValueError(f"is not a date with the {'day' if day_first else 'month'} first, as the others are")
    return f"{year if len(year) == 4 else f'20{year}'}-{month:02}-{day:02}"


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise _UnknownZone(f"has the zone {name}, which several places use: give an offset such as +02:00")
    return offset

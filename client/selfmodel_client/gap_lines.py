"""The lines of `capability-gaps.md`: `- WHAT | WHY | YYYY-MM-DD`, or as near to it as people type."""

import re
from datetime import date, datetime
from typing import NamedTuple

from dateutil import parser as dates

from selfmodel_client.text import one_line

_NOT_ENTRIES = re.compile(r"<!--.*?-->|^```.*?^```", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"(?:[-*+•–—]\s*|\d+[.)]\s+)(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"[-*_=|:\s]*")
_PIPE = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(r"(\*\*|`)([^*`]+)\1")
# What would end a field, open a comment, or make the start of a line something else. A backslash disarms it.
_MARKUP = re.compile(r"\||(?<=<)!--|^[#>\[*`\\]|(?<=<)\\(?=\\*!--)")
_ESCAPED = re.compile(r"\\(?=\|)|(?<=<)\\(?=\\*!--)|^\\(?=[#>\[*`\\])")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_SHAPE = re.compile(
    rf"(?:[a-z]+day,? |[a-z]{{3}},? )?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|20\d{{6}}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[ -]{_MONTH},?[ -]\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})"
    r"(?:,?[T ]\d\d?:\d\d.{0,20})?\.?",
    re.IGNORECASE,
)


class GapLine(NamedTuple):
    what: str
    why: str
    day: date | None


def format_line(gap: GapLine) -> str:
    what, why = (_MARKUP.sub(r"\\\g<0>", text) for text in (gap.what, gap.why))
    return f"- {what} | {why} | {gap.day}"


def parse(text: str) -> tuple[list[GapLine], list[str]]:
    """The gaps, and a complaint for each line that was meant as one but cannot be read."""
    gaps, complaints = [], []
    text = _NOT_ENTRIES.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if gap := _parse_line(one_line(line)):
                gaps.append(gap)
        except ValueError as error:
            complaints.append(f"line {number}: {error}")
    return gaps, complaints


def _parse_line(line: str) -> GapLine | None:
    bullet = _BULLET.match(line) if not line.startswith("**") else None
    if line.startswith("#") or _RULE.fullmatch(line) or not (bullet or "|" in line):
        return None
    cells = _PIPE.split(line[bullet.end() if bullet else 0 :].removeprefix("|"))
    while cells and not cells[-1].strip():
        cells.pop()
    day = _parse_day(cells.pop().strip()) if len(cells) > 1 and _DATE_SHAPE.fullmatch(cells[-1].strip()) else None
    if day is None and len(cells) > 1 and cells[1].strip(" *`").lower() in ("why", "reason"):
        return None  # A table's header, or a reminder of the format.
    what, why = "".join(cells[:1]).strip(), "|".join(cells[1:]).strip()
    if not (what and why):
        raise ValueError("write it as - WHAT | WHY | YYYY-MM-DD")
    if emphasised := _EMPHASIS.fullmatch(what):
        what = emphasised[2]
    return GapLine(_ESCAPED.sub("", what), _ESCAPED.sub("", why), day)


def _parse_day(text: str) -> date:
    year_first = re.match(r"\d{4}", text)
    try:
        readings: list[datetime] = [
            dates.parse(text, dayfirst=day_first and not year_first, ignoretz=True) for day_first in (False, True)
        ]
    except (ValueError, OverflowError):
        raise ValueError(f"“{text}” is not a date: write it as YYYY-MM-DD") from None
    if readings[0] != readings[1]:
        raise ValueError(f"“{text}” could be {readings[0].date()} or {readings[1].date()}: write it as YYYY-MM-DD")
    return readings[0].date()

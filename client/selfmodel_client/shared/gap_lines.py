"""Reading `capability-gaps.md`: lines of `- WHAT | WHY | DATE`, as people and agents write them."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from dateutil import parser

from .dates import MONTH_NAME, AmbiguousDate, find_day_first, read_date
from .text import fold, one_line

# This finds a date in a line's last cell. `read_date` then reads the part named `day`.
_DATE_CELL = re.compile(
    r"[(\[*_`]*(?P<label>(?:on|since|date:?) )?(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    r"(?P<day>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|20\d{6}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[ -](?:of )?{MONTH_NAME}\.?(?:,?[ -]\d{{2,4}})?"
    rf"|{MONTH_NAME}\.? \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?)"
    r"(?:,?(?:T| at | )(?P<time>\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: ?(?-i:Z|[A-Z]{3,4}))?(?: ?[+-]\d[\d:]*)?))?"
    r"[)\]*_`]*[.,;]?(?: (?P<remark>.+))?",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?!\d\d\.\d\d\.\d\d$)\d{1,3}\.\d\d?\.\d{1,3}")  # This matches 3.10.12, but not 14.03.26.
_COMMENT = re.compile(r"^<!--(?s:(?!<!--).)*?-->|<!--(?:(?!<!--).)*?-->", re.MULTILINE)
_NO_ENTRY = re.compile(r"#.*|>.*|[-*_=|:\s]*")
_BULLET = re.compile(r"(?!\*\*)(?:[-*+•–—]\s*|\d+[.)]\s+)(?:\[ \]\s+)?")
_DONE = re.compile(r"\[[xX]\]\s|~~.*~~")
_PIPE = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(r"(\*\*|`)([^*`]+)\1")
_ESCAPE = re.compile(r"\\(?=\|)|(?<=<)\\(?=\\*!--)|^\\(?=[#>\[*`\\])")


class GapLine(NamedTuple):
    number: int
    what: str
    why: str
    day: date | None = None
    time: str = ""
    ids: tuple[str, ...] = ()  # The first is the line's id. The rest are ids under which it may be stored already.
    problem: str = ""  # This says why the line cannot be reported.
    ambiguous: bool = False  # The problem is that the order of day and month is unknown.


class _Entry(NamedTuple):
    number: int
    what: str
    cells: list[str]
    dated: re.Match[str] | None
    fenced: bool


def read_gap_lines(text: str, host: str, day_first: bool | None = None) -> list[GapLine]:
    """Return every line that is meant as a gap. Without `day_first`, the first clear date settles the order."""
    entries = list(_entries(text))
    if day_first is None:
        day_first = find_day_first(each.dated["day"] for each in entries if each.dated)
    repeats: Counter[str] = Counter()
    lines = []
    for entry in entries:
        line = _read(entry, day_first)
        contents = () if line.problem else dict.fromkeys(_contents(host, entry, line))
        lines.append(line._replace(ids=tuple(line_id(each, repeats[each]) for each in contents)))
        repeats.update(list(contents))
    return lines


def _entries(text: str) -> Iterator[_Entry]:
    text = "\n".join(map(one_line, re.split(r"\r\n?|\n", text)))
    lines = [line.strip() for line in _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n")]
    fences = [number for number, line in enumerate(lines, 1) if line.startswith("```")]
    # A fence that opens the file is a model's wrapping. A fence further down holds an example.
    pairs = zip(fences[::2], fences[1::2], strict=False)
    first = next((number for number, line in enumerate(lines, 1) if line), 0)
    fenced = {number for start, end in pairs if start != first for number in range(start, end)}
    for number, line in enumerate(lines, 1):
        bullet = _BULLET.match(line)
        content = line[bullet.end() if bullet else 0 :].lstrip("| ")
        if line.startswith("```") or _NO_ENTRY.fullmatch(line) or _DONE.match(content) or not (bullet or "|" in line):
            continue
        what, *cells = _PIPE.split(content)
        while cells and not cells[-1].strip():
            cells.pop()
        what = emphasised[2] if (emphasised := _EMPHASIS.fullmatch(what.strip())) else what.strip()
        if (dated := _date_among(cells)) or not _is_header(what, cells):
            yield _Entry(number, _ESCAPE.sub("", what), cells, dated, number in fenced)


def _date_among(cells: list[str]) -> re.Match[str] | None:
    last = _DATE_CELL.fullmatch(cells[-1].strip()) if cells else None
    if not last or _VERSION.fullmatch(last["day"]):
        return None
    # A date among other words counts only if it has its full year, and a reason comes before it.
    in_a_phrase = last["label"] or last["remark"]
    return last if not in_a_phrase or (len(cells) > 1 and re.search(r"\d{4}", last["day"])) else None


def _is_header(what: str, cells: list[str]) -> bool:
    """Say whether the line is a table's header, or a reminder of the format."""
    first, second = (fold(cell).strip("*_`<>[]{}") for cell in (what, "".join(cells[:1])))
    return second in {"why", "reason"} or (first in {"what", "what failed"} and second.startswith("why"))


def _read(entry: _Entry, day_first: bool | None) -> GapLine:
    dated = entry.dated
    why = f"{_joined(entry.cells[:-1])} {dated['remark'] or ''}".strip() if dated else _joined(entry.cells)
    line = GapLine(entry.number, entry.what, why)
    if entry.fenced:
        return line._replace(problem="it is in a code fence, which marks an example: move it out to report it")
    if not (entry.what and why):
        return line._replace(problem="write it as - WHAT | WHY | YYYY-MM-DD")
    if not dated:
        return line
    try:
        return line._replace(day=read_date(dated["day"], day_first=day_first).date(), time=dated["time"] or "")
    except ValueError as error:
        ambiguous = isinstance(error, AmbiguousDate)
        fault = "could be day/month or month/day" if ambiguous else "is not a date"
        return line._replace(problem=f"“{dated['day']}” {fault}: write it as YYYY-MM-DD", ambiguous=ambiguous)


def _joined(cells: list[str]) -> str:
    return _ESCAPE.sub("", "|".join(cells).strip())


def _contents(host: str, entry: _Entry, line: GapLine) -> Iterator[str]:
    """Yield the content that the line's id is made from, and then each content that release 1 may have used.

    Reports that release 1 stored have ids from those other contents, and must not be added again.
    """
    readings = [(line.why, line.day)]
    last = "".join(entry.cells[-1:]).strip()
    if line.day and last != str(line.day):  # Release 1 may have taken this date for part of the reason.
        readings.append((_joined(entry.cells), None))
    elif _VERSION.fullmatch(last):  # Release 1 took this version for a date.
        with suppress(ValueError):
            readings.append((_joined(entry.cells[:-1]), parser.parse(last).date()))
    for why, day in readings:
        yield content_of(host, line.what, why, day)
        yield content_of(one_line(host), line.what, why, day, str.casefold)


def content_of(host: str, what: str, why: str, day: date | None, folded: Callable[[str], str] = fold) -> str:
    return "\0".join([*map(folded, (host, what, why)), str(day)])


def line_id(content: str, repeat: int) -> str:
    """Make an id from a line's content, so that no file adds a line twice. `repeat` tells identical lines apart."""
    return "line-" + hashlib.sha256(f"{content}\0{repeat}".encode()).hexdigest()[:24]

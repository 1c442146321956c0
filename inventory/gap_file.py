"""Reading and importing `capability-gaps.md`: lines of `- what failed | why | date`."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import IO, NamedTuple

from django.utils import timezone
from pydantic import ValidationError

from inventory.dates import MONTH, AmbiguousDate, find_day_first, read_date
from inventory.decoding import lines_of
from inventory.errors import InvalidRequest
from inventory.gaps import report_gap
from inventory.locking import writing
from inventory.schemas import ReportedGap
from inventory.text import fold, one_line, shorten
from inventory.wire import explain

MAX_LINES = 2000

_BULLET = re.compile(r"(?:[-*+•–—]\s*|\d+[.)]\s+)(?:\[[ xX]\]\s+)?")
_NO_ENTRY = re.compile(r"#.*|>.*|```.*|[-*_=|:\s]*")
_COMMENT = re.compile(r"^<!--(?s:(?!<!--).)*?-->|<!--(?:(?!<!--).)*?-->", re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_WRAPPED = re.compile(r"(\*\*|`)([^*`]+)\1")
_ESCAPE = re.compile(r"\\(?=\|)|(?<=<)\\(?=\\*!--)|^\\(?=[#>\[*`\\])")  # As the client writes them.
_DATE = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    r"(?:\d{1,4}[-/.] ?\d\d?[-/.] ?\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d|20\d{6}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[ -](?:of )?{MONTH}\.?(?:,?[ -]\d{{2,4}})?"
    rf"|{MONTH}\.? \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?)"
    r"(?:,?(?:T| at | )\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: ?(?-i:Z|[A-Z]{3,4}))?(?: ?[+-]\d[\d:]*)?)?"
)
_DATE_CELL = re.compile(
    rf"[(\[*_`]*(?P<label>(?:on|since|date:?) )?(?P<date>{_DATE})[)\]*_`]*[.,;]?(?: (?P<remark>.+))?", re.IGNORECASE
)


class GapLine(NamedTuple):
    number: int
    what: str
    why: str
    date: str


@dataclass
class GapImport:
    added: int = 0
    duplicates: int = 0
    unread: list[str] = field(default_factory=list)


def import_gaps(*, agent_id: int, host: str, file: IO[bytes], reporter: str, day_first: bool | None) -> GapImport:
    """Add the lines that can be read and are new, and name the rest."""
    lines = list(_entries(lines_of(file)))
    if day_first is None:
        day_first = find_day_first(line.date for line in lines)
    result, reports = GapImport(), []
    repeats: Counter[str] = Counter()
    for line in lines:
        try:
            reports.append(_report(line, host, day_first, repeats))
        except AmbiguousDate as error:
            raise InvalidRequest(f"Line {line.number}: “{line.date}” {error}.", field="date_order") from error
        except ValueError as error:
            result.unread.append(f"Line {line.number} (“{shorten(line.what, 60)}”): {_problem(line, error)}.")
    with writing(agent_id):
        for report in reports:
            _, duplicate = report_gap(agent_id=agent_id, report=report, reporter=reporter)
            result.duplicates += duplicate
            result.added += not duplicate
    return result


def _entries(lines: Iterable[str]) -> Iterator[GapLine]:
    head = list(islice(lines, MAX_LINES + 1))
    if len(head) > MAX_LINES:
        raise InvalidRequest(f"A gaps file can have {MAX_LINES:,} lines at most.")
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), "\n".join(map(one_line, head)))
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if _NO_ENTRY.fullmatch(line):
            continue
        bullet = None if line.startswith("**") else _BULLET.match(line)
        what, *rest = _PIPE.split((line[bullet.end() :] if bullet else line).lstrip("| "))
        why, date = _why_and_date(rest)
        if date or not _is_header(what, rest):
            what = wrapped[2] if (wrapped := _WRAPPED.fullmatch(what.strip())) else what.strip()
            yield GapLine(number, _ESCAPE.sub("", what), _ESCAPE.sub("", why), date)


def _why_and_date(cells: list[str]) -> tuple[str, str]:
    while cells and not cells[-1].strip():
        cells = cells[:-1]
    last = _DATE_CELL.fullmatch(cells[-1].strip()) if cells else None
    # Among other words it takes a reason before it and a full year, or a version such as 3.11.12 would be a date.
    if last and (not (last["label"] or last["remark"]) or (len(cells) > 1 and re.search(r"\d{4}", last["date"]))):
        return f"{'|'.join(cells[:-1]).strip()} {last['remark'] or ''}".strip(), last["date"]
    return "|".join(cells).strip(), ""


def _is_header(what: str, rest: list[str]) -> bool:
    """A table's header, or a reminder of the format."""
    first, second = (fold(cell).strip("*_`<>[]{}") for cell in (what, "".join(rest[:1])))
    return second in {"why", "reason"} or (first in {"what", "what failed"} and second.startswith("why"))


def _report(line: GapLine, host: str, day_first: bool | None, repeats: Counter[str]) -> ReportedGap:
    if not line.why:
        raise ValueError("has no “| why” after what failed")
    written = read_date(line.date.rstrip("."), day_first=day_first) if line.date else None
    # The id comes from the content, so the same file adds nothing twice, yet identical lines in it each count.
    # It is the id that the client gives the line, so a file that a survey has reported adds nothing either.
    content = "\0".join([fold(host), fold(line.what), fold(line.why), str(written and written.date())])
    report_id = "line-" + hashlib.sha256(f"{content}\0{repeats[content]}".encode()).hexdigest()[:24]
    repeats[content] += 1
    return ReportedGap(host=host, what=line.what, why=line.why, occurred_at=_moment(written), id=report_id)


def _moment(written: datetime | None) -> datetime | None:
    if written is None or written.tzinfo:
        return written
    if written.time() == time() and written.date() == timezone.localdate():
        return None  # Today, at an unknown hour: take it as now.
    return timezone.make_aware(written)


def _problem(line: GapLine, error: ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        name = first["loc"][0]
        return f"the {name if name in {'what', 'why'} else 'date'} {explain(first)}"
    return f"“{line.date}” {error}" if line.why else f"it {error}"

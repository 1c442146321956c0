"""Reading and importing `capability-gaps.md`: lines of `- what failed | why | date`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import IO, NamedTuple

from django.utils import timezone
from pydantic import ValidationError

from inventory.dates import AmbiguousDate, find_day_first, read_date
from inventory.decoding import lines_of
from inventory.errors import InvalidRequest
from inventory.gaps import report_gap
from inventory.locking import writing
from inventory.schemas import ReportedGap
from inventory.text import fold, key_of, one_line, shorten
from inventory.wire import explain

MAX_LINES = 2000

_BULLET = re.compile(r"(?:[-*+•–—]\s*|\d+[.)]\s+)(?:\[[ xX]\]\s+)?")
_NO_ENTRY = re.compile(r"#.*|>.*|```.*|<!--.*-->|[-*_=|:\s]*")
_PIPE = re.compile(r"(?<!\\)\|")
_WRAPPED = re.compile(r"(\*\*|`)([^*`]+)\1")
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOOKS_LIKE_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:(?:\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{2,4}}|\d{{4}}[-/.]\d\d?[-/.]\d|20\d{{6}})"
    rf"|\d\d?\w*\.?[ -](?:of )?{_MONTH}(?:,?[ -]\d{{2,4}})?|{_MONTH} \d\d?\w*(?:,? \d{{4}})?)(?:,?[T ]\d\d?:.*)?\.?",
    re.IGNORECASE,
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
    for number, line in enumerate(map(one_line, lines), 1):
        if number > MAX_LINES:
            raise InvalidRequest(f"A gaps file can have {MAX_LINES:,} lines at most.")
        if _NO_ENTRY.fullmatch(line):
            continue
        bullet = None if line.startswith("**") else _BULLET.match(line)
        what, *rest = _PIPE.split((line[bullet.end() :] if bullet else line).strip("| "))
        date = rest.pop().strip() if rest and _LOOKS_LIKE_DATE.fullmatch(rest[-1].strip()) else ""
        what, why = (part.strip().replace(r"\|", "|") for part in (what, "|".join(rest)))
        if not (fold(what) in {"what", "what failed"} and fold(why).startswith("why")):  # A table's header.
            yield GapLine(number, wrapped[2] if (wrapped := _WRAPPED.fullmatch(what)) else what, why, date)


def _report(line: GapLine, host: str, day_first: bool | None, repeats: Counter[str]) -> ReportedGap:
    if not line.why:
        raise ValueError("has no “| why” after what failed")
    written = read_date(line.date.rstrip("."), day_first=day_first) if line.date else None
    # The id comes from the content, so the same file adds nothing twice, yet identical lines in it each count.
    content = key_of(" | ".join([host, line.what, line.why, f"{written:%F}" if written else ""]))
    repeats[content] += 1
    report_id = f"line-{content}-{repeats[content]}"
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

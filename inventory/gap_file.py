"""Importing `capability-gaps.md`, each line once."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import IO

from django.utils import timezone
from pydantic import ValidationError

from inventory.dates import AmbiguousDate, find_day_first, read_date
from inventory.decoding import lines_of
from inventory.errors import InvalidRequest
from inventory.gap_lines import GapLine, gap_lines
from inventory.gaps import report_gap
from inventory.locking import writing
from inventory.schemas import ReportedGap
from inventory.text import fold, shorten
from inventory.wire import explain


@dataclass
class GapImport:
    added: int = 0
    duplicates: int = 0
    unread: list[str] = field(default_factory=list)


def import_gaps(*, agent_id: int, host: str, file: IO[bytes], reporter: str, day_first: bool | None) -> GapImport:
    """Add the lines that can be read and are new, and name the rest."""
    lines = list(gap_lines(lines_of(file)))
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

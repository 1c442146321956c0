"""Importing `capability-gaps.md`. A line that was imported before is not added again."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import IO

from django.utils import timezone
from pydantic import ValidationError

from inventory.agents.locking import writing
from inventory.gaps.reporting import report_gap
from inventory.schemas import ReportedGap
from selfmodel_common.api import explain
from selfmodel_common.decoding import lines_of
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.dates import read_date
from selfmodel_common.shared.gap_lines import GapLine, read_gap_lines
from selfmodel_common.shared.secret_shapes import masked

MAX_LINES = 2000


@dataclass
class GapImport:
    added: int = 0
    duplicates: int = 0
    unread: list[str] = field(default_factory=list)


def import_gaps(*, agent_id: int, host: str, file: IO[bytes], reporter: str, day_first: bool | None) -> GapImport:
    """Report a gap for each new line, count the duplicates, and list the lines that cannot be read."""
    head = list(islice(lines_of(file), MAX_LINES + 1))
    if len(head) > MAX_LINES:
        raise InvalidRequest(f"A gaps file can have {MAX_LINES:,} lines at most.")
    result, reports = GapImport(), []
    for line in read_gap_lines("".join(head), host, day_first):
        if line.ambiguous:
            raise InvalidRequest(f"Line {line.number}: {line.problem}, or choose here.", field="date_order")
        try:
            reports.append(_report(line, host))
        except ValueError as error:
            result.unread.append(f"Line {line.number} (“{masked(line.what, 60)}”): {_problem(error)}.")
    with writing(agent_id):
        for report in reports:
            _, duplicate = report_gap(agent_id=agent_id, report=report, reporter=reporter, by_hand=True)
            result.duplicates += duplicate
            result.added += not duplicate
    return result


def _report(line: GapLine, host: str) -> ReportedGap:
    if line.problem:
        raise ValueError(line.problem)
    own_id, *former = line.ids
    return ReportedGap(host=host, what=line.what, why=line.why, occurred_at=_moment(line), id=own_id, former_ids=former)


def _moment(line: GapLine) -> datetime | None:
    if line.day is None:
        return None
    if line.time:
        with suppress(ValueError):  # If the time cannot be read, use the day alone, as the client does.
            written = read_date(f"{line.day} {line.time.rstrip('.')}", day_first=None)
            return written if written.tzinfo else timezone.make_aware(written)
    if line.day == timezone.localdate():
        return None  # The line is from today and gives no hour, so it counts as now.
    return timezone.make_aware(datetime.combine(line.day, time()))


def _problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    name = first["loc"][0]
    return f"the {name if name in {'what', 'why'} else 'date'} {explain(first)}"

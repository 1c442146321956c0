"""Importing a file of outcomes, all or nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from typing import IO, Any

from django.db import connection, transaction
from django.utils import timezone

from inventory.agents import ensure_agent
from inventory.models import Agent
from reliability.files.rows import RowReader
from reliability.files.spool import Spool
from reliability.files.tables import Table
from reliability.recording import recording
from reliability.schemas import MAX_BATCH, ImportedOutcome
from selfmodel_common.dates import find_day_first
from selfmodel_common.decoding import lines_of
from selfmodel_common.errors import InvalidRequest, Refusal
from selfmodel_common.text import counted, key_of

# Wraps the rows of one stage, given its name and, when known, their number.
Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


@dataclass(frozen=True)
class ImportResult:
    recorded: int
    duplicates: int
    ignored_columns: list[str]
    assumed_zone: tzinfo | None

    def __str__(self) -> str:
        sentences = [f"Recorded {counted(self.recorded, 'outcome')}; {counted(self.duplicates, 'duplicate')} skipped."]
        if self.ignored_columns:
            sentences.append(f"Ignored columns: {', '.join(self.ignored_columns)}.")
        if self.assumed_zone:
            sentences.append(f"Times without an offset were read as {self.assumed_zone}.")
        return " ".join(sentences)


def _silently(rows: Iterable[Any], stage: str, total: int | None) -> Iterable[Any]:
    return rows


def import_outcomes(
    *,
    agent: str,
    file: IO[bytes],
    reporter: str,
    day_first: bool | None = None,
    zone: tzinfo | None = None,
    progress: Progress = _silently,
) -> ImportResult:
    """The whole file is read and checked before the agent is created or its lock is taken."""
    if day_first is None:
        dated = progress(Table(lines_of(file)), "Reading dates", None)
        day_first = find_day_first(str(row.values.get("occurredAt")) for row in dated)
    reader = RowReader(day_first=day_first, zone=zone or timezone.get_current_timezone())
    table = Table(lines_of(file))
    with closing(Spool()) as spool:
        total = spool.fill(map(reader.read, progress(table, "Checking", None)))
        rows = iter(progress(spool.in_order(), "Recording", total))
        recorded = _record(agent, rows, reporter)
    return ImportResult(recorded, total - recorded, list(table.ignored), reader.zone if reader.used_zone else None)


def _record(agent: str, rows: Iterator[tuple[int, ImportedOutcome]], reporter: str) -> int:
    recorded = analyzed = 0
    batch = list(islice(rows, MAX_BATCH))  # Asking for the first row does the sorting, which needs no lock.
    known = Agent.objects.filter(key=key_of(agent)).exists()
    with (
        nullcontext() if known else transaction.atomic(),  # A new agent is part of the all or nothing.
        recording(agent_id=ensure_agent(name=agent).pk, reporter=reporter) as record,
    ):
        while batch:
            lines, outcomes = zip(*batch, strict=True)
            try:
                entries = record(outcomes)
            except Refusal as refusal:
                place = f"Line {lines[refusal.position or 0]}, column {refusal.field}"
                raise InvalidRequest(f"{place}: {refusal.message}") from refusal
            recorded += sum(not entry.duplicate for entry in entries)
            if recorded >= 2 * max(analyzed, MAX_BATCH):
                _refresh_statistics()
                analyzed = recorded
            batch = list(islice(rows, MAX_BATCH))
    return recorded


def _refresh_statistics() -> None:
    """PostgreSQL plans by statistics, and its own refresh cannot see the rows of a transaction still open."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) reliability_sample, reliability_lesson, reliability_wording")

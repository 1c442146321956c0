"""The log entries that a review records."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from reliability.audit.sections import NOBODY, Period, Scope
from reliability.models import LogEntry
from selfmodel_common.times import spelled

Decision = dict[str, Any]


def decisions_for(period: Period) -> QuerySet[LogEntry]:
    """Return the log entries since the period's start that no review has recorded."""
    return LogEntry.objects.filter(at__gte=period.start, review=None).order_by("at", "id")


def open_decisions(period: Period, scope: Scope, reader: str, *, of_the_past: bool) -> list[Decision]:
    entries = decisions_for(period).filter(at__lt=period.end) if of_the_past else decisions_for(period)
    if scope.agent_id:
        entries = entries.filter(domain__agent=scope.agent_id)
    if scope.owner:  # Include the reader's own entries, since giving a domain away takes it out of the scope.
        entries = entries.filter(Q(domain__owner="" if scope.owner == NOBODY else scope.owner) | Q(by=reader))
    return copies_of(entries)


def copies_of(entries: QuerySet[LogEntry]) -> list[Decision]:
    return [
        {
            "id": entry.pk,
            "time": entry.at.isoformat(),
            "at": spelled(entry.at),
            "domain_id": entry.domain_id,
            "domain": entry.domain.name,
            "agent": entry.domain.agent.name,
            "by": entry.by,
            "action": entry.action,
            "why": entry.why,
        }
        for entry in entries.select_related("domain__agent")
    ]


def in_local_time(decisions: Iterable[Decision]) -> list[Decision]:
    """Return the decisions in the current time zone, except where release 1 kept the time only as text."""
    return [
        each | {"at": spelled(datetime.fromisoformat(each["time"]))} if "time" in each else each for each in decisions
    ]

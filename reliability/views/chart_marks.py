"""What is marked on a domain's chart. To mark something new, give it a `Kind` and add its source to `_SOURCES`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Min, QuerySet, Sum

from inventory.models import Snapshot
from reliability.diagnosis.assessments import current_diagnosis
from reliability.diagnosis.findings import CapabilityChange, Finding
from reliability.diagnosis.history import changes_in_force
from reliability.models import Domain, Lesson, LogEntry, Position, decode_labels
from selfmodel_common.shared.text import fold, shorten
from selfmodel_common.sql.compiled import CompiledQuery, Param

_MOST_FROM_A_SOURCE = 20
_MOST_CHANGES_OF_A_LABEL = 10  # A label that changes more often than this distinguishes samples, not periods.


class Kind(NamedTuple):
    name: str
    symbol: str  # The name of a Plotly marker symbol.
    colour: str  # The name of a colour in the style sheet.


DROP = Kind("Drop", "triangle-down", "bad")
CAPABILITY = Kind("Capability change", "triangle-up", "warn")
LABEL = Kind("Label change", "square", "accent")
LESSON = Kind("New lesson", "diamond", "muted")
TRIAL = Kind("Trial", "hexagon", "good")
LOGGED = Kind("Correction or note", "star", "muted")


class Mark(NamedTuple):
    kind: Kind
    at: datetime
    label: str
    named: bool = False  # If true, the label is written on the chart, and not only shown under the pointer.
    sample_id: int = 0  # The sample that the mark belongs to, if any.

    @property
    def position(self) -> Position:
        return self.at, self.sample_id


class Point(NamedTuple):
    """A sample that the chart is drawn from."""

    occurred_at: datetime
    id: int
    score_after: float
    success: bool
    failure_pattern: str
    strategy: str
    snapshot_id: int | None
    label_lines: str

    @property
    def position(self) -> Position:
        return self.occurred_at, self.id


@dataclass
class Span:
    """What a chart covers."""

    domain: Domain
    points: list[Point]  # The points are oldest first, and there is at least one.
    until: datetime

    @property
    def since(self) -> datetime:
        return self.points[0].occurred_at

    @cached_property
    def findings(self) -> list[Finding]:
        return current_diagnosis(self.domain)[0].findings


def _drops(span: Span) -> Iterator[Mark]:
    for finding in span.findings:
        if finding.kind == "drop" and finding.since:
            yield Mark(DROP, finding.since, "The drop begins", named=finding.ongoing)


def _capability_changes(span: Span) -> Iterator[Mark]:
    """Mark the surveys that found a capability lost or changed, on the hosts that the samples ran on."""
    in_force = changes_in_force({point.snapshot_id for point in span.points if point.snapshot_id})
    blamed = {finding.change for finding in span.findings if finding.change}
    changes = {change for each in in_force.values() for change in each} | blamed
    if not changes:
        return
    hosts = dict(Snapshot.objects.filter(pk__in={each.snapshot_id for each in changes}).values_list("id", "host__name"))

    def survey(change: CapabilityChange) -> tuple[bool, bool, datetime, int]:
        return change in blamed, change.lost, change.at, change.snapshot_id

    names = defaultdict(list)
    for change in changes:
        names[survey(change)].append(change.capability.removeprefix("binary:"))
    for (named, lost, at, snapshot_id), found in sorted(names.items(), reverse=True):
        label = f"{hosts[snapshot_id]} {'lost' if lost else 'changed'} {', '.join(sorted(found))}"
        yield Mark(CAPABILITY, at, label, named)


def _label_changes(span: Span) -> Iterator[Mark]:
    latest: dict[str, str] = {}
    changes = defaultdict(list)
    for point in span.points:
        for name, value in decode_labels(point.label_lines).items():
            if fold(before := latest.get(name, value)) != fold(value):
                label = f"{name}={value}, after {before}"
                changes[name].append(Mark(LABEL, point.occurred_at, label, sample_id=point.id))
            latest[name] = value
    for marks in changes.values():
        if len(marks) <= min(_MOST_CHANGES_OF_A_LABEL, len(span.points) / 3):
            yield from marks


@CompiledQuery
def _first_of_groups() -> QuerySet[Lesson, Any]:
    """Select the first lesson of each of the commonest groups that began in a span.

    Groups are used because a text that differs from an earlier text only in its values is not new.
    """
    groups = Lesson.objects.filter(domain=Param("domain_id"), count__gt=0).values("success", "shape")
    groups = groups.annotate(began=Min("first_seen"), total=Sum("count"), oldest=Min("id"))
    in_span = groups.filter(began__range=(Param("since"), Param("until"))).order_by("-total", "oldest")
    firsts = Lesson.objects.filter(pk__in=in_span.values("oldest")[:_MOST_FROM_A_SOURCE]).order_by("id")
    return firsts.values_list("first_seen", "first_arrival", "text")


_latest_entries = CompiledQuery(
    lambda: (
        LogEntry.objects.filter(domain=Param("domain_id"), at__range=(Param("since"), Param("until")))
        .order_by("-at", "-id")
        .values_list("at", "by", "action", "trial")[:_MOST_FROM_A_SOURCE]
    )
)


def _new_lessons(span: Span) -> Iterator[Mark]:
    for at, sample_id, text in _first_of_groups(domain_id=span.domain.pk, since=span.since, until=span.until):
        yield Mark(LESSON, at, f"First seen: {text}", sample_id=sample_id)


def _log_entries(span: Span) -> Iterator[Mark]:
    for at, by, action, trial_id in _latest_entries(domain_id=span.domain.pk, since=span.since, until=span.until):
        yield Mark(TRIAL if trial_id else LOGGED, at, f"{by}: {action}")


# Each source yields its most important marks first. Marks outside the span are dropped.
_SOURCES: list[Callable[[Span], Iterable[Mark]]] = [
    _drops,
    _capability_changes,
    _label_changes,
    _new_lessons,
    _log_entries,
]


def marks_in(span: Span) -> list[Mark]:
    return [
        mark._replace(label=shorten(mark.label, 120))
        for source in _SOURCES
        for mark in [each for each in source(span) if span.since <= each.at <= span.until][:_MOST_FROM_A_SOURCE]
    ]

"""Paging through samples by position, which costs the same on the last page as on the first."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet

from inventory.errors import InvalidRequest
from reliability.models import Position, Sample
from reliability.schemas import SampleItem
from reliability.scoring import published

Samples = QuerySet[Sample]

_EPOCH = datetime(1800, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
OLDEST = "0-0"


def cursor_at(position: Position) -> str:
    return f"{(position[0] - _EPOCH) // _TICK}-{position[1]}"


def position_at(cursor: str) -> Position:
    if not (parts := re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", cursor)):
        raise InvalidRequest("This is not a cursor that a page of samples gave.", field="cursor")
    return _EPOCH + int(parts[1]) * _TICK, int(parts[2])


def with_names(samples: Samples) -> Samples:
    # Not a join, which tempts the planner away from the index that gives the order.
    return samples.prefetch_related("domain", "host")


def newest_first(samples: Samples, before: Position | None = None) -> Samples:
    if before:
        samples = samples.filter(Q(occurred_at__lt=before[0]) | Q(id__lt=before[1]), occurred_at__lte=before[0])
    return samples.order_by("-occurred_at", "-id")


def oldest_first(samples: Samples, after: Position | None = None) -> Samples:
    if after:
        samples = samples.filter(Q(occurred_at__gt=after[0]) | Q(id__gt=after[1]), occurred_at__gte=after[0])
    return samples.order_by("occurred_at", "id")


@dataclass(frozen=True)
class Page:
    samples: list[Sample]  # Newest first.
    older: str | None
    newer: str | None


def page_of(samples: Samples, *, size: int, before: str = "", after: str = "") -> Page:
    """The samples just before one cursor or just after one; with neither, the newest."""
    if after:
        found = list(oldest_first(samples, position_at(after))[: size + 1])
        shown, has_older, has_newer = found[:size][::-1], after != OLDEST, len(found) > size
    else:
        found = list(newest_first(samples, position_at(before) if before else None)[: size + 1])
        shown, has_older, has_newer = found[:size], len(found) > size, bool(before)
    return Page(
        shown,
        older=cursor_at(shown[-1].position) if shown and has_older else None,
        newer=cursor_at(shown[0].position) if shown and has_newer else None,
    )


def as_item(sample: Sample) -> SampleItem:
    return SampleItem(
        id=sample.external_id,
        domain=sample.domain.name,
        success=sample.success,
        failure_pattern=sample.failure_pattern or None,
        strategy=sample.strategy or None,
        occurred_at=sample.occurred_at,
        host=sample.host.name if sample.host else None,
        model=sample.model or None,
        session_id=sample.session_id or None,
        note=sample.note or None,
        missing=sample.missing or None,
        voided=sample.voided,
        sample_id=sample.pk,
        score_after=None if sample.score_after is None else published(sample.score_after),
        reported_by=sample.reporter,
        received_at=sample.received_at,
    )

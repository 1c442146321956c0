"""Ordering, filtering, paging and listing samples, for the pages, the exports and the API."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from django.db.models import Field, Func, Model, QuerySet, prefetch_related_objects
from django.db.models.lookups import GreaterThan, GreaterThanOrEqual, LessThan, LessThanOrEqual

from inventory.capabilities import capability_key
from inventory.surveys.holdings import snapshots_having, snapshots_lacking
from reliability.models import Position, Revision, Run, Sample, changes_in
from selfmodel_common.conditions import matching
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import Param

Samples = QuerySet[Sample]
M = TypeVar("M", bound=Model)
_Start = Position | tuple[Param, Param] | None

_EPOCH = datetime(1800, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
OLDEST = "0-0"


class _Pair(Func):
    """SQL's `(a, b)`. Comparing (time, id) pairs takes one index seek, however many samples share a time."""

    function = ""
    output_field = Field()


def newest_first(rows: QuerySet[M], before: _Start = None, sample: str = "id") -> QuerySet[M]:
    """Order samples, or other rows that have a sample's time and its id in the column `sample`."""
    if before:
        rows = rows.filter(LessThan(_Pair("occurred_at", sample), _Pair(*before)))
    return rows.order_by("-occurred_at", f"-{sample}")


def oldest_first(rows: QuerySet[M], after: _Start = None, sample: str = "id") -> QuerySet[M]:
    if after:
        rows = rows.filter(GreaterThan(_Pair("occurred_at", sample), _Pair(*after)))
    return rows.order_by("occurred_at", sample)


def between(samples: Samples, start: _Start, end: Position | None) -> Samples:
    """Return the samples from `start` to `end`, with both ends included."""
    for lookup, position in ((GreaterThanOrEqual, start), (LessThanOrEqual, end)):
        if position:
            samples = samples.filter(lookup(_Pair("occurred_at", "id"), _Pair(*position)))
    return samples


def narrowed(samples: Samples, *, task: str = "", run: str = "", label: str = "") -> Samples:
    """Filter the samples by task, run and label. `label` is NAME=VALUE, or a name alone for any value."""
    if task:
        samples = samples.filter(matching(task, "task", whole=True))
    if run:
        samples = samples.filter(run__in=list(Run.objects.filter(key=key_of(run))))
    if label:
        name, _, value = map(str.strip, label.partition("="))
        samples = samples.filter(matching(f"\n{name}={value}\n" if value else f"\n{name}=", "label_lines"))
    return samples


def by_capability(samples: Samples, *, has: str = "", lacks: str = "", missing: str = "") -> Samples:
    """Keep the samples whose host had or lacked a capability at the time, or the failures that report it missing."""
    for need, snapshots_for in ((has, snapshots_having), (lacks, snapshots_lacking)):
        if need:
            surveyed = set(samples.exclude(snapshot=None).values_list("snapshot", flat=True).distinct())
            samples = samples.filter(snapshot__in=snapshots_for(need, surveyed))
    if missing:
        spellings = samples.exclude(missing="").values_list("missing", flat=True).distinct()
        same = [each for each in spellings if capability_key(each) == capability_key(missing)]
        samples = samples.filter(success=False, missing__in=same)
    return samples


def cursor_at(position: Position) -> str:
    return f"{(position[0] - _EPOCH) // _TICK}-{position[1]}"


def position_at(cursor: str) -> Position:
    if not (parts := re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", cursor)):
        raise InvalidRequest("This is not a cursor that a page of samples gave.", field="cursor")
    return _EPOCH + int(parts[1]) * _TICK, int(parts[2])


@dataclass(frozen=True)
class CursorPage:
    samples: list[Sample]  # Newest first.
    older: str | None
    newer: str | None


def page_of(samples: Samples, *, size: int, before: str = "", after: str = "") -> CursorPage:
    """Return the page of samples just before or just after a cursor. With no cursor, return the newest page."""
    if after:
        found = list(oldest_first(samples, position_at(after))[: size + 1])
        shown, has_older, has_newer = found[:size][::-1], after != OLDEST, len(found) > size
    else:
        found = list(newest_first(samples, position_at(before) if before else None)[: size + 1])
        shown, has_older, has_newer = found[:size], len(found) > size, bool(before)
    return CursorPage(
        shown,
        older=cursor_at(shown[-1].position) if shown and has_older else None,
        newer=cursor_at(shown[0].position) if shown and has_newer else None,
    )


def with_names(samples: Samples) -> Samples:
    # Prefetch, because a join tempts the planner away from the index that gives the order.
    return samples.prefetch_related("agent", "domain", "host", "lesson", "run", "mistakes")


def with_histories(samples: Iterable[Sample]) -> list[Sample]:
    # A prefetch costs time for every sample that it is given, and few are amended.
    loaded = list(samples)
    prefetch_related_objects([sample for sample in loaded if sample.amended_at], "history")
    return loaded


def history_of(sample: Sample) -> list[Revision]:
    """Return the verdicts of an amended sample, oldest first. Any other sample has none, and costs no query."""
    return changes_in(sample.history.all()) if sample.amended_at else []

"""The data behind a domain's chart."""

import math
from bisect import bisect_left
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from inventory.models import Snapshot
from reliability.causes import changes_in_force
from reliability.models import Domain, Sample
from reliability.samples import Samples, newest_first
from reliability.scoring import START, WEAK_LINE, published
from selfmodel_common.sql import query
from selfmodel_common.text import shorten

RECENT = 200
MAX_POINTS = 500
_MAX_MARKS = 20


class Point(NamedTuple):
    at: datetime
    score: float
    success: bool
    failure_pattern: str
    strategy: str
    snapshot_id: int | None


def trend_of(domain: Domain, *, all_time: bool) -> dict[str, object]:
    """The recent samples, or all. Past 500 it is every n-th and the last, each with its true score."""
    stride = math.ceil(domain.sample_count / MAX_POINTS) if all_time else 1
    counted = domain.samples.filter(voided=False)
    if stride > 1:
        ids = _every_nth_sample(domain.pk, stride)
        points = _points(Sample.objects.filter(pk__in=ids, voided=False), len(ids))
        numbers = [1 + index * stride for index in range(len(points))]
        if numbers and numbers[-1] < domain.sample_count:
            points, numbers = [*points, *_points(counted, 1)], [*numbers, domain.sample_count]
    else:
        points = _points(counted, MAX_POINTS if all_time else RECENT)
        numbers = list(range(domain.sample_count - len(points) + 1, domain.sample_count + 1))
    zone = timezone.get_current_timezone()
    return {
        "start": START if numbers[:1] == [1] else None,
        "weakLine": WEAK_LINE,
        "stride": max(stride, 1),
        "total": domain.sample_count,
        "zone": str(zone),
        "numbers": numbers,
        "times": [point.at.astimezone(zone).isoformat(" ", "milliseconds")[:23] for point in points],
        "scores": [published(point.score) for point in points],
        "successes": [point.success for point in points],
        "lessons": [shorten(point.strategy if point.success else point.failure_pattern, 200) for point in points],
        "changes": _marks(points, numbers),
    }


def _points(samples: Samples, limit: int) -> list[Point]:
    fields = "occurred_at", "score_after", "success", "failure_pattern", "strategy", "snapshot"
    return [Point._make(row) for row in newest_first(samples).values_list(*fields)[:limit]][::-1]


def _marks(points: list[Point], numbers: list[int]) -> list[dict[str, object]]:
    """Surveys within the chart's span that found a capability lost or changed, on the hosts that its samples ran on."""
    in_force = changes_in_force({point.snapshot_id for point in points if point.snapshot_id})
    changes = {change for each in in_force.values() for change in each if points[0].at < change.at <= points[-1].at}
    found: dict[tuple[bool, datetime, int], list[str]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.capability):
        found[change.lost, change.at, change.snapshot_id].append(change.capability.removeprefix("binary:"))
    shown = sorted(found)[-_MAX_MARKS:]  # Losses before mere changes, then the latest.
    hosts = dict(Snapshot.objects.filter(pk__in=[pk for *_, pk in shown]).values_list("id", "host__name"))
    return [
        {
            "number": numbers[bisect_left(points, at, key=lambda point: point.at)] - 0.5,
            "time": f"{timezone.localtime(at):%F %T}",
            "lost": lost,
            "label": shorten(f"{hosts[pk]} {'lost' if lost else 'changed'} {', '.join(found[lost, at, pk])}", 120),
        }
        for lost, at, pk in shown
    ]


def _every_nth_sample(domain_id: int, n: int) -> list[int]:
    """The ids of the 1st, (n+1)-th, (2n+1)-th... counted sample. The ORM has no recursive query to find them by."""
    counted = "FROM reliability_sample WHERE domain_id = %(domain)s AND NOT voided"
    sql = f"""WITH RECURSIVE picked(id) AS (
            SELECT (SELECT id {counted} ORDER BY occurred_at, id LIMIT 1)
            UNION ALL
            SELECT (SELECT id {counted} AND (occurred_at, id) >= (here.occurred_at, here.id)
                    ORDER BY occurred_at, id LIMIT 1 OFFSET %(n)s)
            FROM picked JOIN reliability_sample here ON here.id = picked.id
        ) SELECT id FROM picked WHERE id IS NOT NULL"""
    return [sample_id for (sample_id,) in query(sql, domain=domain_id, n=n)]

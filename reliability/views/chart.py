"""The data behind a domain's chart, which static/chart.js draws."""

import math
from bisect import bisect_left
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from reliability.domains.samples import Samples, cursor_at, newest_first
from reliability.domains.stretches import LONG_HISTORY, Stretch, stretches_of, stretches_of_domain
from reliability.models import Position, Sample
from reliability.scoring.score import START, WEAK_LINE, published
from reliability.views.chart_marks import Point, Span, marks_in
from reliability.views.sample_selection import RECENT, Selection
from selfmodel_common.shared.text import shorten
from selfmodel_common.sql.compiled import CompiledQuery, Param

MOST_DRAWN = 1000
STRETCHES = 150

_points_by_id = CompiledQuery(lambda: Sample.objects.filter(pk__in=Param("ids")).values_list(*Point._fields))
_recent_points = CompiledQuery(
    lambda: _newest_points(Sample.objects.filter(domain=Param("domain_id"), voided=False))[:RECENT]
)


def trend_of(selection: Selection) -> dict[str, object]:
    """Return the chart's data: a point for each sample if they fit, or else a point at the start of each stretch."""
    domain, filters = selection.domain, selection.filters
    counted = selection.samples.filter(voided=False)
    total = counted.count() if filters.given else domain.sample_count
    total = min(total, RECENT) if selection.is_recent else total
    if total <= MOST_DRAWN:
        rows = _recent_points(domain_id=domain.pk) if selection.is_recent else _newest_points(counted)
        points = sorted(map(Point._make, rows))
        drawn, ends = _each_sample(points), [point.position for point in points]
    else:
        size = math.ceil(total / STRETCHES)
        is_stored = total > LONG_HISTORY and not filters.given
        stretches = list(stretches_of_domain(domain, size) if is_stored else stretches_of(counted, size))
        points = sorted(map(Point._make, _points_by_id(ids={each.first_id for each in stretches})))
        drawn = _each_stretch(stretches)
        ends = [
            *((point.occurred_at, point.id - 1) for point in points[1:]),
            Point._make(_newest_points(counted)[0]).position,
        ]
    positions = [point.position for point in points]
    is_open_ended = not any(map(filters.chosen, ("until", "last", "end")))
    marks = marks_in(Span(domain, points, timezone.now() if is_open_ended else ends[-1][0])) if points else []
    picked = selection.point
    return {
        **drawn,
        "total": total,
        "start": START if total == domain.sample_count and 0 < total <= MOST_DRAWN else None,
        "unbroken": set(filters.given) <= {*filters.PERIOD, "state"},
        "weakLine": WEAK_LINE,
        "zone": timezone.get_current_timezone_name(),
        "times": _local([point.occurred_at for point in points]),
        "starts": [cursor_at(position) for position in positions],
        "ends": [cursor_at(position) for position in ends] if total > MOST_DRAWN else None,
        "picked": picked and {**_placed(picked.position, positions), "id": picked.pk, "score": picked.score_after},
        "marks": [
            {**_placed(mark.position, positions), **mark.kind._asdict(), "label": mark.label, "named": mark.named}
            for mark in marks
        ],
    }


def _newest_points(samples: Samples) -> QuerySet[Sample, tuple[Any, ...]]:
    return newest_first(samples).values_list(*Point._fields)


def _each_sample(points: list[Point]) -> dict[str, object]:
    return {
        "ids": [point.id for point in points],
        "scores": [published(point.score_after) for point in points],
        "successes": [point.success for point in points],
        "lessons": [shorten(point.strategy if point.success else point.failure_pattern, 200) for point in points],
    }


def _each_stretch(stretches: list[Stretch]) -> dict[str, object]:
    return {
        "sizes": [each.size for each in stretches],
        "failures": [each.failures for each in stretches],
        "lowest": [published(each.lowest) for each in stretches],
        "scores": [published(each.mean) for each in stretches],
    }


def _placed(position: Position, positions: list[Position]) -> dict[str, object]:
    """Return the position on the sample axis and on the time axis. A position between two points goes half way."""
    index = bisect_left(positions, position)
    is_on_a_point = positions[index : index + 1] == [position]
    return {"place": index if is_on_a_point else index - 0.5, "time": _local([position[0]])[0]}


def _local(moments: list[datetime]) -> list[str]:
    zone = timezone.get_current_timezone()
    return [moment.astimezone(zone).isoformat(" ", "milliseconds")[:23] for moment in moments]

"""The bars that show in how many sessions each mistake was made, as time went on."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from math import ceil
from typing import NamedTuple

from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone

from reliability.lessons.mistakes import MistakeGroup
from reliability.models import Mistake
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS

_MOST_BARS, _FEWEST_BARS = 31, 14


class Bar(NamedTuple):
    start: datetime
    last: datetime
    sessions: int
    height: int  # In percent of the group's tallest bar, or of three sessions, so that a rare mistake looks rare.


def trends_of(groups: Sequence[MistakeGroup], mistakes: QuerySet[Mistake], start: datetime | None) -> list[list[Bar]]:
    """Return each group's bars. All have the same days, and end at the latest sample, so that old history shows too."""
    if not groups:
        return []
    end = max(group.domain.last_sample_at or group.last_seen for group in groups)
    edges = _edges(start or min(group.first_seen for group in groups), end, is_given=bool(start))
    # The newest bar comes first. Comparing times is many times quicker on SQLite than truncating them to days.
    bar = Case(*(When(occurred_at__gte=edges[place], then=place) for place in reversed(range(len(edges) - 1))))
    rows = (
        mistakes.filter(lesson__in=[group.lesson.pk for group in groups]).annotate(bar=bar).values_list("lesson", "bar")
    )
    counts = {(lesson, place): count for lesson, place, count in rows.annotate(Count("session", distinct=True))}
    trends = []
    for group in groups:
        sessions = [counts.get((group.lesson.pk, place), 0) for place in range(len(edges) - 1)]
        trends.append(
            [
                Bar(
                    first, after - timedelta(microseconds=1), count, ceil(100 * count / max(*sessions, ENOUGH_SESSIONS))
                )
                for first, after, count in zip(edges, edges[1:], sessions, strict=False)
            ]
        )
    return trends


def _edges(start: datetime, end: datetime, *, is_given: bool) -> list[datetime]:
    """Return the midnights between the bars, in the reader's zone."""
    last = timezone.localdate(end)
    days = max((last - timezone.localdate(start)).days + 1, 1 if is_given else _FEWEST_BARS)
    width = ceil(days / _MOST_BARS)
    return [
        timezone.make_aware(datetime.combine(last + timedelta(1 - back * width), time()))
        for back in range(ceil(days / width), -1, -1)
    ]

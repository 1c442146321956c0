"""A domain's commonest failure. A review asks this of every domain, so its queries are compiled."""

from collections import Counter
from datetime import UTC, datetime

from reliability.causes import HISTORY
from reliability.models import Lesson, Sample
from reliability.samples import newest_first
from selfmodel_common.sql import CompiledQuery, Param

_LONG_AGO, _FAR_AHEAD = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

_latest = CompiledQuery(
    lambda: newest_first(
        Sample.objects.filter(
            domain=Param("domain_id"), voided=False, occurred_at__gte=Param("start"), occurred_at__lt=Param("end")
        )
    ).values_list("lesson", "success")[:HISTORY]
)
_text = CompiledQuery(lambda: Lesson.objects.filter(pk=Param("lesson_id")).values_list("text"))


def top_failure(
    domain_id: int, start: datetime = _LONG_AGO, end: datetime = _FAR_AHEAD, *, among: int = HISTORY
) -> tuple[str, int] | None:
    """The commonest failure pattern among the latest samples of a period, and its count."""
    rows = _latest(domain_id=domain_id, start=start, end=end)[:among]
    for lesson_id, count in Counter(lesson for lesson, success in rows if lesson and not success).most_common(1):
        return next((text for (text,) in _text(lesson_id=lesson_id)), ""), count
    return None

"""A domain's commonest failure, for the audit and for alerts."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from reliability.diagnosis.history import HISTORY
from reliability.domains.samples import newest_first
from reliability.lessons.shapes import line_for
from reliability.models import Lesson, Sample

_LONG_AGO, _FAR_AHEAD = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

_COMPARED = 5  # Of a group's texts, to see which values vary.


def top_failure(
    domain_id: int, start: datetime = _LONG_AGO, end: datetime = _FAR_AHEAD, *, among: int = HISTORY
) -> tuple[str, int] | None:
    """The line of the commonest group of failures among the latest samples of a period, and its count."""
    groups: dict[int, Counter[int]] = defaultdict(Counter)
    counted = Sample.objects.filter(domain=domain_id, voided=False, occurred_at__gte=start, occurred_at__lt=end)
    for lesson_id, shape, success in newest_first(counted).values_list("lesson", "lesson__shape", "success")[:among]:
        if lesson_id and not success:
            groups[shape][lesson_id] += 1
    if not groups:
        return None
    group = max(groups.values(), key=Counter.total)
    ids = [lesson_id for lesson_id, _ in group.most_common(_COMPARED)]
    found = sorted(Lesson.objects.filter(pk__in=ids).values_list("id", "text"), key=lambda row: ids.index(row[0]))
    return line_for([text for _, text in found] or [""]), group.total()

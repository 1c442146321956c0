"""A domain's commonest failure. A review asks this of every domain, so its queries are compiled."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from reliability.diagnosis.history import HISTORY
from reliability.domains.samples import newest_first
from reliability.lessons.shapes import line_for
from reliability.models import Lesson, Sample
from selfmodel_common.sql.compiled import CompiledQuery, Param

_LONG_AGO, _FAR_AHEAD = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

_latest = CompiledQuery(
    lambda: newest_first(
        Sample.objects.filter(
            domain=Param("domain_id"), voided=False, occurred_at__gte=Param("start"), occurred_at__lt=Param("end")
        )
    ).values_list("lesson", "lesson__shape", "success")[:HISTORY]
)
_texts = CompiledQuery(lambda: Lesson.objects.filter(pk__in=Param("ids")).values_list("id", "text"))
_COMPARED = 5  # Of a group's texts, to see which values vary.


def top_failure(
    domain_id: int, start: datetime = _LONG_AGO, end: datetime = _FAR_AHEAD, *, among: int = HISTORY
) -> tuple[str, int] | None:
    """The line of the commonest group of failures among the latest samples of a period, and its count."""
    groups: dict[int, Counter[int]] = defaultdict(Counter)
    for lesson_id, shape, success in _latest(domain_id=domain_id, start=start, end=end)[:among]:
        if lesson_id and not success:
            groups[shape][lesson_id] += 1
    if not groups:
        return None
    group = max(groups.values(), key=Counter.total)
    ids = [lesson_id for lesson_id, _ in group.most_common(_COMPARED)]
    found = sorted(_texts(ids=set(ids)), key=lambda row: ids.index(row[0]))
    return line_for([text for _, text in found] or [""]), group.total()

"""Counting lessons of one shape as a group, for the prompt block, a domain's page, the audit and alerts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import BigIntegerField, Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Cast, Least
from django.db.models.lookups import IsNull

from reliability.diagnosis.history import HISTORY
from reliability.domains.samples import newest_first
from reliability.lessons.selection import Kind, never_empty, told_except_hidden
from reliability.models import Domain, Lesson, LessonQuerySet, Sample
from selfmodel_common.shared.shapes import line_for
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key

# SQL has no "id of the row with the highest count", so the count and the id are packed into one number.
_ID_RANGE, _COUNT_RANGE = 2**40, 2**22
_CROWDED = 100  # A list with more lessons than this gets its own query, which returns only the leading groups.
_LEADING = 9
_SHOWN = 6
_COMPARED = 5  # How many of a group's texts are compared to see which values vary.
_LONG_AGO, _FAR_AHEAD = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Group:
    success: bool
    shape: int
    count: int
    size: int
    lead_id: int  # The id of the group's commonest lesson.
    line: str


def groups_of(lessons: LessonQuerySet) -> QuerySet[Lesson, Any]:
    """Return a row per group for `with_lines`, commonest first. Ties go by the commonest lesson, then the newest."""
    return (
        lessons.values_list("domain", "success", "shape")
        .annotate(
            total=Cast(Sum("count"), BigIntegerField()),
            size=Count("id"),
            lead=Max(Least("count", _COUNT_RANGE, output_field=BigIntegerField()) * _ID_RANGE + F("id")),
            oldest=Min("id"),
            newest=Max("id"),
        )
        .order_by("-total", "-lead")
    )


_texts = CompiledQuery(lambda: Lesson.objects.filter(pk__in=Param("ids")).values_list("id", "text"))


def with_lines(rows: Sequence[Sequence[Any]]) -> list[Group]:
    """Turn the rows of `groups_of` into groups, each with a line of text.

    The line is the group's commonest lesson. Unless that lesson has most of the samples, values that vary become “…”.
    """
    ids = {pk for *_, lead, oldest, newest in rows for pk in (lead % _ID_RANGE, oldest, newest)}
    texts = {row[0]: row[1] for row in _texts(ids=ids)}
    groups = []
    for _, success, shape, total, size, lead, *ends in rows:
        lead_count, lead_id = divmod(lead, _ID_RANGE)
        line = texts.get(lead_id, "")  # The lesson may just have been merged away.
        if size > 1 and 2 * lead_count <= total:
            line = line_for([line, *(texts.get(pk, line) for pk in ends)])
        groups.append(Group(bool(success), shape, total, size, lead_id, line))
    return groups


def _candidates() -> LessonQuerySet:
    # A brief block tells a mistake only under Repeated Mistakes, unless a person has taken it up.
    lessons = told_except_hidden().filter(Q(mistake="") | Q(captured=False))
    return lessons.exclude(pk__in=Param("apart")).filter(success=Param("success"))


def _is_crowded(success: bool) -> IsNull:
    lessons = Lesson.objects.filter(domain=OuterRef("pk"), success=success, unconfirmed=False)
    return IsNull(Subquery(lessons.values("id")[_CROWDED : _CROWDED + 1]), False)


_crowded = CompiledQuery(
    lambda: Domain.objects.filter(pk__in=Param("ids")).values_list("id", _is_crowded(False), _is_crowded(True))
)
_all_of = CompiledQuery(lambda: groups_of(_candidates().filter(domain__in=Param("ids"))))
_leading = CompiledQuery(lambda: groups_of(_candidates().filter(domain=Param("domain_id")))[:_LEADING])


def commonest_groups(
    domains: Iterable[Domain], *, hidden: Collection[int], apart: Collection[int], project: str
) -> dict[Kind, list[Group]]:
    """Return the nine commonest groups that an agent may read, for each domain's failures and its strategies.

    The groups in `hidden` and the lessons in `apart` are left out.
    """
    ids = {domain.pk for domain in domains}
    left_out = {"hidden": never_empty(hidden), "apart": never_empty(apart), "project": project}
    crowding = _crowded(ids=ids)
    rows: list[Sequence[Any]] = []
    for success in (False, True):
        crowded = {domain_id for domain_id, *kinds in crowding if kinds[success]}
        rows += _all_of(ids=ids - crowded, success=success, **left_out)
        for domain_id in crowded:
            rows += _leading(domain_id=domain_id, success=success, **left_out)
    by_kind: dict[Kind, list[Sequence[Any]]] = defaultdict(list)
    for row in rows:
        by_kind[row[0], row[1]].append(row)
    shown = [row for leading in by_kind.values() for row in leading[:_LEADING]]
    groups: dict[Kind, list[Group]] = defaultdict(list)
    for row, group in zip(shown, with_lines(shown), strict=True):
        groups[row[0], group.success].append(group)
    return groups


def _of_a_kind() -> LessonQuerySet:
    return Lesson.objects.filter(domain=Param("domain_id"), success=Param("success"))


_apart = CompiledQuery(lambda: _of_a_kind().apart().by_priority().values_list("id")[:_SHOWN])
_groups = CompiledQuery(lambda: groups_of(_of_a_kind().grouped())[:_SHOWN])
_by_id = CompiledQuery(lambda: Lesson.objects.filter(pk__in=Param("ids")).values_list("id", *columns_of(Lesson)))


def leading_lessons(domain: Domain) -> list[tuple[Group, Lesson]]:
    """Return the groups to show on a domain's page, each with its commonest lesson.

    Lessons that are kept, pinned, on trial or regressions come first, as groups of one. The commonest groups follow.
    """
    kinds = [{"domain_id": domain.pk, "success": success} for success in (False, True)]
    apart = [pk for kind in kinds for (pk,) in _apart(**kind)]
    groups = with_lines([row for kind in kinds for row in _groups(**kind)])
    rows = _by_id(ids={*apart, *(group.lead_id for group in groups)})
    lessons = {lesson.pk: lesson for lesson in instances_by_key(Lesson, rows).values()}
    for lesson in lessons.values():
        lesson.domain = domain
    standing = [lessons[pk] for pk in apart if pk in lessons]
    alone = [Group(each.success, each.shape, each.count, 1, each.pk, each.text) for each in standing]
    return [(group, lessons[group.lead_id]) for group in alone + groups if group.lead_id in lessons]


_latest_samples = CompiledQuery(
    lambda: newest_first(
        Sample.objects.filter(
            domain=Param("domain_id"), voided=False, occurred_at__gte=Param("start"), occurred_at__lt=Param("end")
        )
    ).values_list("lesson", "lesson__shape", "success")[:HISTORY]
)


def top_failure(
    domain_id: int,
    start: datetime = _LONG_AGO,
    end: datetime = _FAR_AHEAD,
    *,
    among: int = HISTORY,
    told_only: bool = False,
) -> tuple[str, int] | None:
    """Return the line and the count of the commonest group of failures among a period's latest samples.

    With `told_only`, the line comes from the texts that an agent may read, and is empty if there are none.
    """
    groups: dict[int, Counter[int]] = defaultdict(Counter)
    for lesson_id, shape, success in _latest_samples(domain_id=domain_id, start=start, end=end)[:among]:
        if lesson_id and not success:
            groups[shape][lesson_id] += 1
    if not groups:
        return None
    group = max(groups.values(), key=Counter.total)
    ids = [lesson_id for lesson_id, _ in group.most_common(_COMPARED)]
    shown = Lesson.objects.told().filter(pk__in=ids).values_list("id", flat=True) if told_only else ids
    found = sorted(_texts(ids=never_empty(shown)), key=lambda row: ids.index(row[0]))
    return line_for([text for _, text in found] or [""]), group.total()

"""The few lessons that a domain's page shows. That page is held to a speed, so these queries are compiled."""

from reliability.lessons.grouping import Group, groups_of, with_lines
from reliability.models import Domain, Lesson, LessonQuerySet
from selfmodel_common.sql import CompiledQuery, Param, columns_of, instances_by_key

_SHOWN = 6


def _of_a_kind() -> LessonQuerySet:
    return Lesson.objects.filter(domain=Param("domain_id"), success=Param("success"))


_apart = CompiledQuery(lambda: _of_a_kind().apart().by_priority().values_list("id")[:_SHOWN])
_groups = CompiledQuery(lambda: groups_of(_of_a_kind().grouped())[:_SHOWN])
_by_id = CompiledQuery(lambda: Lesson.objects.filter(pk__in=Param("ids")).values_list("id", *columns_of(Lesson)))


def leading_lessons(domain: Domain) -> list[tuple[Group, Lesson]]:
    """Those that stand apart, each as a group of one, and then the commonest groups, each with its commonest lesson."""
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

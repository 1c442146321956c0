"""Which lesson a text counts toward, and when that lesson was first and last seen."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from reliability.domains.samples import newest_first, oldest_first
from reliability.models import Lesson, Mistake, Position, Sample, Wording
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.sql.statements import Rows, Statement, id_list, run_together

# A sample that counts toward a lesson: its position, and whether it names a project.
Sighting = tuple[datetime, int, bool]

_by_key = CompiledQuery(
    lambda: Lesson.objects.filter(wordings__domain=Param("domain_id"), wordings__key__in=Param("keys")).values_list(
        "wordings__key", *columns_of(Lesson)
    )
)


def _next_sighting(model: type[Sample | Mistake], in_order: Callable[..., QuerySet[Any]]) -> QuerySet[Any, Any]:
    rows, sample = model._base_manager.filter(lesson=Param("lesson_id"), voided=False), _SAMPLE_ID[model]
    return in_order(rows, (Param("at"), Param("id")), sample).values_list("occurred_at", sample)[:1]


_SAMPLE_ID: dict[type[Sample | Mistake], str] = {Sample: "id", Mistake: "sample_id"}
_first_after = [CompiledQuery(partial(_next_sighting, model, oldest_first)) for model in _SAMPLE_ID]
_last_before = [CompiledQuery(partial(_next_sighting, model, newest_first)) for model in _SAMPLE_ID]
_NEVER = None, 0


def lessons_by_key(domain_id: int, keys: set[str]) -> Statement[dict[str, Lesson]]:
    return _by_key.statement(partial(instances_by_key, Lesson), domain_id=domain_id, keys=keys)


@lru_cache(maxsize=256)  # A batch repeats a few lessons.
def wording_key(success: bool, text: str) -> str:
    return key_of(f"{'strategy' if success else 'failure'}:{text}")


def group_key(success: bool, shape: int) -> str:
    """Return the key by which a lesson takes the new texts of a shape, once their whole group has been decided on."""
    return key_of(f"{'strategies' if success else 'failures'} of shape:{shape}")


def claim_group(lesson: Lesson) -> None:
    """Make new texts of the lesson's shape count toward it."""
    key = group_key(lesson.success, lesson.shape)
    Wording.objects.update_or_create(domain_id=lesson.domain_id, key=key, defaults={"lesson": lesson})


def sightings_in(sample_ids: Collection[int]) -> dict[int, set[Sighting]]:
    """Return the counted ones of these samples, by the id of each lesson that they report as a text or as a mistake."""
    found: dict[int, set[Sighting]] = defaultdict(set)
    for model, sample in _SAMPLE_ID.items():
        # Filter by id alone, or SQLite may choose an index of the counted rows and walk all of it.
        rows = model._base_manager.filter(**{f"{sample}__in": id_list(sample_ids)})
        for lesson_id, voided, at, pk, project in rows.values_list(
            "lesson", "voided", "occurred_at", sample, "project"
        ):
            if lesson_id and not voided:
                found[lesson_id].add((at, pk, bool(project)))
    return found


def add_sightings(lesson: Lesson, added: Collection[Sighting]) -> None:
    """Add samples to the lesson's counts and its first and last sighting. The caller saves the lesson."""
    positions = [*(each[:2] for each in added), *_ends(lesson)]
    lesson.count += len(added)
    lesson.project_count += sum(each[2] for each in added)
    (lesson.first_seen, lesson.first_arrival), (lesson.last_seen, lesson.last_arrival) = min(positions), max(positions)


def drop_sightings(dropped: Mapping[Lesson, Collection[Sighting]]) -> None:
    """Update the lessons for samples that have just stopped counting toward them. The caller saves the lessons."""
    firsts, lasts = {}, {}
    for lesson, own in dropped.items():
        (first, last), positions = _ends(lesson), {each[:2] for each in own}
        lesson.count -= len(own)
        lesson.project_count -= sum(each[2] for each in own)
        # Each search starts at the dropped sighting, because any number of voided samples may lie beyond it.
        if first in positions:
            firsts[lesson] = _searches(_first_after, lesson, first)
        if last in positions:
            lasts[lesson] = _searches(_last_before, lesson, last)
    run_together(*chain(*firsts.values(), *lasts.values()))
    for lesson, searches in firsts.items():
        lesson.first_seen, lesson.first_arrival = min(_found(searches), default=_NEVER)
    for lesson, searches in lasts.items():
        lesson.last_seen, lesson.last_arrival = max(_found(searches), default=_NEVER)


def _ends(lesson: Lesson) -> list[Position]:
    ends = (lesson.first_seen, lesson.first_arrival), (lesson.last_seen, lesson.last_arrival)
    return [(at, arrival) for at, arrival in ends if at]


def _searches(queries: list[CompiledQuery], lesson: Lesson, start: Position) -> list[Statement[Rows]]:
    return [each.statement(list, lesson_id=lesson.pk, at=start[0], id=start[1]) for each in queries if lesson.count]


def _found(searches: list[Statement[Rows]]) -> list[Position]:
    return [(at, arrival) for search in searches for at, arrival in search.result]

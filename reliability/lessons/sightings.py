"""Which lesson a text counts toward, and when that lesson was first and last seen."""

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache, partial

from reliability.domains.samples import Samples, newest_first, oldest_first
from reliability.models import Lesson, Position, Sample
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.sql.statements import Statement

_by_key = CompiledQuery(
    lambda: Lesson.objects.filter(wordings__domain=Param("domain_id"), wordings__key__in=Param("keys")).values_list(
        "wordings__key", *columns_of(Lesson)
    )
)


def _sightings() -> Samples:
    return Sample.objects.filter(lesson=Param("lesson_id"), voided=False)


_POSITION = Param("at"), Param("id")
_first_after = CompiledQuery(lambda: oldest_first(_sightings(), _POSITION).values_list("occurred_at", "id")[:1])
_last_before = CompiledQuery(lambda: newest_first(_sightings(), _POSITION).values_list("occurred_at", "id")[:1])
_NEVER = None, 0


def lessons_by_key(domain_id: int, keys: set[str]) -> Statement[dict[str, Lesson]]:
    return _by_key.statement(partial(instances_by_key, Lesson), domain_id=domain_id, keys=keys)


@lru_cache(maxsize=256)  # A batch repeats a few lessons.
def wording_key(success: bool, text: str) -> str:
    return key_of(f"{'strategy' if success else 'failure'}:{text}")


def add_sightings(lesson: Lesson, added: Collection[Position]) -> None:
    """Add samples to the lesson's count and its first and last sighting. The caller saves the lesson."""
    positions = [*added, *_ends(lesson)]
    lesson.count += len(added)
    (lesson.first_seen, lesson.first_arrival), (lesson.last_seen, lesson.last_arrival) = min(positions), max(positions)


def drop_sightings(lesson: Lesson, dropped: Collection[Position]) -> None:
    """Update the lesson for samples that have just stopped counting toward it. The caller saves the lesson."""
    first, last = _ends(lesson)
    lesson.count -= len(dropped)
    # Each search starts at the dropped sighting, because any number of voided samples may lie beyond it.
    if first in dropped:
        lesson.first_seen, lesson.first_arrival = _seek(_first_after, lesson, first) if lesson.count else _NEVER
    if last in dropped:
        lesson.last_seen, lesson.last_arrival = _seek(_last_before, lesson, last) if lesson.count else _NEVER


def _ends(lesson: Lesson) -> list[Position]:
    ends = (lesson.first_seen, lesson.first_arrival), (lesson.last_seen, lesson.last_arrival)
    return [(at, arrival) for at, arrival in ends if at]


def _seek(query: CompiledQuery, lesson: Lesson, start: Position) -> tuple[datetime | None, int]:
    [(at, arrival)] = query(lesson_id=lesson.pk, at=start[0], id=start[1]) or [_NEVER]
    return at, arrival

"""Which lesson a text counts toward, and when that lesson was first and last seen."""

from reliability.models import Lesson, Sample
from reliability.samples import Samples, newest_first, oldest_first
from selfmodel_common.sql import CompiledQuery, Param, columns_of, instances_by_key
from selfmodel_common.text import key_of

_by_key = CompiledQuery(
    lambda: Lesson.objects.filter(wordings__domain=Param("domain_id"), wordings__key__in=Param("keys")).values_list(
        "wordings__key", *columns_of(Lesson)
    )
)


def _sightings() -> Samples:
    return Sample.objects.filter(lesson=Param("lesson_id"), voided=False)


_first_sighting = CompiledQuery(lambda: oldest_first(_sightings()).values_list("occurred_at", "id")[:1])
_last_sighting = CompiledQuery(lambda: newest_first(_sightings()).values_list("occurred_at", "id")[:1])


def lessons_by_key(domain_id: int, keys: set[str]) -> dict[str, Lesson]:
    return instances_by_key(Lesson, _by_key(domain_id=domain_id, keys=keys))


def wording_key(success: bool, text: str) -> str:
    return key_of(f"{'strategy' if success else 'failure'}:{text}")


def move_sightings(lesson: Lesson) -> None:
    """Set the first and last sighting from the samples that count now. The caller saves the lesson."""
    [(lesson.first_seen, lesson.first_arrival)] = _first_sighting(lesson_id=lesson.pk) or [(None, 0)]
    [(lesson.last_seen, lesson.last_arrival)] = _last_sighting(lesson_id=lesson.pk) or [(None, 0)]

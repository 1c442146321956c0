"""Keeping scores, counts, lessons and gaps right when samples leave a domain's history or join it."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from reliability.diagnosis.assessments import outdate_assessment
from reliability.domains.samples import Samples
from reliability.lessons.confirming import confirm
from reliability.lessons.sightings import add_sightings, drop_sightings, sightings_in
from reliability.models import Domain, Lesson, Mistake, Position, Sample
from reliability.recording.gap_reports import void_gap_reports
from reliability.recording.rescoring import rescore
from selfmodel_common.sql.storing import update_instances


class SampleRow(NamedTuple):
    """The fields of a sample that the totals need."""

    occurred_at: datetime
    id: int
    success: bool
    voided: bool
    first_time: bool | None

    @property
    def position(self) -> Position:
        return self.occurred_at, self.id


def rows_of(samples: Samples) -> list[SampleRow]:
    return list(map(SampleRow._make, samples.values_list(*SampleRow._fields)))


def by_id(rows: Sequence[SampleRow]) -> Samples:
    # Filter by id alone. With the domain in the filter too, SQLite would walk all of the domain's samples.
    return Sample.objects.filter(pk__in=[each.id for each in rows])


def recount(domain: Domain, samples: Samples, *, voided: bool, voided_in: int | None = None) -> int:
    """Void or restore a few of the domain's samples, and return how many changed. Call it inside `writing`."""
    changing = samples.filter(voided=not voided)
    if not (rows := rows_of(changing)):
        return 0
    void_gap_reports(domain, changing, voided=voided)
    ids = [each.id for each in rows]
    leaving = sightings_in(ids) if voided else {}
    changing.update(voided=voided, voided_in=voided_in, score_after=None)
    Mistake.objects.filter(sample__in=ids).update(voided=voided)
    move_totals(domain, rows, -1 if voided else 1)
    sightings = leaving if voided else sightings_in(ids)
    lessons = Lesson.objects.in_bulk(sightings).values()
    for lesson in lessons:
        (drop_sightings if voided else add_sightings)(lesson, sightings[lesson.pk])
    update_instances(lessons, Lesson.TOTAL_FIELDS)
    confirm(lessons)
    outdate_assessment(domain)
    return len(rows)


def move_totals(domain: Domain, rows: Sequence[SampleRow], sign: int) -> None:
    """Update the domain for samples that have just joined its history (`sign` 1) or left it (`sign` -1).

    Samples that joined must have no score yet.
    """
    domain.sample_count += sign * len(rows)
    domain.success_count += sign * sum(each.success for each in rows)
    for each in rows:
        domain.count_first_time(each.success, each.first_time, sign)
    rescore(domain, [each.position for each in rows])
    domain.save(update_fields=Domain.TOTAL_FIELDS)

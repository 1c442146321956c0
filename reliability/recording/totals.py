"""Keeping scores, counts, lessons and gaps right when samples leave a domain's history, join it or change."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import NamedTuple

from reliability.diagnosis.assessments import outdate_assessment
from reliability.domains.samples import Samples
from reliability.lessons.confirming import confirm
from reliability.lessons.sightings import Sighting, add_sightings, drop_sightings, sightings_in
from reliability.models import Domain, Lesson, Mistake, Position, Sample
from reliability.recording.gap_reports import void_gap_reports
from reliability.recording.rescoring import rescore
from reliability.recording.runs import judge_again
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


def counted_rows(rows: Sequence[SampleRow]) -> list[SampleRow]:
    return [each for each in rows if not each.voided]


def recounting(domain: Domain, ids: Collection[int]) -> AbstractContextManager[None]:
    """Keep everything right while the block changes a few of the domain's samples. Use it inside `writing`."""
    return recounting_across(dict.fromkeys(ids, domain))


@contextmanager
def recounting_across(domain_of: Mapping[int, Domain]) -> Iterator[None]:
    """The same for samples of any number of domains, given by their ids."""
    ids = list(domain_of)
    # Filter by id alone. With the domain in the filter too, SQLite would walk all of the domain's samples.
    samples = Sample.objects.filter(pk__in=ids)
    left, leaving = counted_rows(rows_of(samples)), sightings_in(ids)
    void_gap_reports(domain_of, samples, voided=True)
    samples.update(score_after=None)
    yield
    rows = rows_of(samples)
    for voided in {each.voided for each in rows}:
        Mistake.objects.filter(sample__in=[each.id for each in rows if each.voided == voided]).update(voided=voided)
    void_gap_reports(domain_of, samples, voided=False)
    moves: dict[Domain, tuple[list[SampleRow], list[SampleRow]]] = {each: ([], []) for each in domain_of.values()}
    for side, own in enumerate((left, counted_rows(rows))):
        for row in own:
            moves[domain_of[row.id]][side].append(row)
    for domain, (gone, joined) in moves.items():
        _move(domain, gone, joined)
    update_instances(moves, Domain.TOTAL_FIELDS)
    _move_sightings(leaving, sightings_in(ids))
    outdate_assessment(*moves)
    if run_ids := set(samples.values_list("run", flat=True)) - {None}:
        judge_again(run_ids)


def _move_sightings(before: Mapping[int, set[Sighting]], after: Mapping[int, set[Sighting]]) -> None:
    lessons = Lesson.objects.in_bulk({*before, *after}).values()
    changes = {lesson: (before.get(lesson.pk, set()), after.get(lesson.pk, set())) for lesson in lessons}
    drop_sightings({lesson: old - new for lesson, (old, new) in changes.items() if old - new})
    for lesson, (old, new) in changes.items():
        if new - old:
            add_sightings(lesson, new - old)
    update_instances(lessons, Lesson.TOTAL_FIELDS)
    confirm(lessons)


def set_voided(domain: Domain, ids: Collection[int], *, voided: bool, **columns: object) -> int:
    """Void or restore a few of the domain's samples, and return how many changed. Call it inside `writing`."""
    rows = Sample.objects.filter(pk__in=ids).values_list("id", "voided")
    if changing := [pk for pk, is_voided in rows if is_voided != voided]:
        with recounting(domain, changing):
            Sample.objects.filter(pk__in=changing).update(voided=voided, **columns)
    return len(changing)


def move_totals(domain: Domain, *, left: Sequence[SampleRow] = (), joined: Sequence[SampleRow] = ()) -> None:
    """Update the domain for samples that have just left its history or joined it. Those that joined have no score."""
    _move(domain, left, joined)
    domain.save(update_fields=Domain.TOTAL_FIELDS)


def _move(domain: Domain, left: Sequence[SampleRow], joined: Sequence[SampleRow]) -> None:
    for sign, rows in ((-1, left), (1, joined)):
        domain.sample_count += sign * len(rows)
        domain.success_count += sign * sum(each.success for each in rows)
        for each in rows:
            domain.count_first_time(each.success, each.first_time, sign)
    rescore(domain, {each.position for each in (*left, *joined)})

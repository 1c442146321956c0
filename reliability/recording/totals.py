"""Keeping scores, counts, lessons and gaps right when samples leave a domain's history, join it or change."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from reliability.diagnosis.assessments import outdate_assessment
from reliability.domains.samples import Samples
from reliability.lessons.confirming import confirm
from reliability.lessons.sightings import Sighting, add_sightings, drop_sightings, sightings_in
from reliability.models import Domain, Lesson, Mistake, Position, Revision, Sample
from reliability.recording.gap_reports import void_gap_reports
from reliability.recording.rescoring import rescore
from reliability.recording.runs import judge_again
from selfmodel_common.sql.statements import id_list, query
from selfmodel_common.sql.storing import update_instances


class SampleRow(NamedTuple):
    """The fields of a sample that the totals need."""

    occurred_at: datetime
    id: int
    domain_id: int
    run_id: int | None
    success: bool
    voided: bool
    first_time: bool | None
    missing: str


def rows_of(samples: Samples) -> list[SampleRow]:
    return list(map(SampleRow._make, samples.values_list(*SampleRow._fields)))


@contextmanager
def recounting(ids: Collection[int], loaded: Collection[Domain] = ()) -> Iterator[dict[int, Domain]]:
    """Keep everything right while the block changes or deletes a few samples. Use it inside `writing`.

    It yields their domains by id. The totals of those that the caller has `loaded` are kept up to date.
    """
    # Filter by id alone. With the domain in the filter too, SQLite would walk all of the domain's samples.
    samples = Sample.objects.filter(pk__in=id_list(ids))
    before, leaving = rows_of(samples), sightings_in(ids)
    wanted = {each.domain_id for each in before}
    domains = {each.pk: each for each in loaded if each.pk in wanted}
    domains |= Domain.objects.in_bulk(wanted - domains.keys())
    void_gap_reports([each.id for each in before if each.missing], domains, voided=True)
    samples.update(score_after=None)
    yield domains
    after = rows_of(samples)
    for voided in {each.voided for each in after}:
        own = id_list(each.id for each in after if each.voided == voided)
        Mistake.objects.filter(sample__in=own).update(voided=voided)
    void_gap_reports([each.id for each in after if each.missing], domains, voided=False)
    move_totals(domains, before, after)
    _move_sightings(leaving, sightings_in(ids) if after else {})
    outdate_assessment(*domains.values())
    if run_ids := {each.run_id for each in (*before, *after) if each.run_id}:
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
    rows = Sample.objects.filter(pk__in=id_list(ids)).values_list("id", "voided")
    if changing := [pk for pk, is_voided in rows if is_voided != voided]:
        with recounting(changing, [domain]):
            Sample.objects.filter(pk__in=id_list(changing)).update(voided=voided, **columns)
    return len(changing)


def delete_samples(ids: Collection[int]) -> Collection[Domain]:
    """Delete a few samples with their mistakes and verdicts, and return their domains. Call it inside `writing`."""
    listed = id_list(ids)
    with recounting(ids) as domains:
        for model in Mistake, Revision:
            model.objects.filter(sample__in=listed).delete()
        # The ORM would load every sample, and delete a hundred at a time.
        query(f"DELETE FROM {Sample._meta.db_table} WHERE id IN ({listed.sql})")
    return domains.values()


def move_totals(domains: Mapping[int, Domain], before: Sequence[SampleRow], after: Sequence[SampleRow]) -> None:
    """Update and save the domains, given by id, for samples that have just changed. These must have no score."""
    changed: dict[int, set[Position]] = defaultdict(set)
    for sign, rows in ((-1, before), (1, after)):
        for row in rows:
            if not row.voided:
                domain = domains[row.domain_id]
                domain.sample_count += sign
                domain.success_count += sign * row.success
                domain.count_first_time(row.success, row.first_time, sign)
                changed[row.domain_id].add((row.occurred_at, row.id))
    rescore({domains[pk]: positions for pk, positions in changed.items()})
    update_instances([domains[pk] for pk in changed], Domain.TOTAL_FIELDS)

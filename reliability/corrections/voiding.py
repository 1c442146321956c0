"""Taking samples out of the score, counts, lessons and gaps, and putting them back."""

from collections import Counter
from collections.abc import Collection
from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

from inventory.models import Host
from reliability.corrections.log import Signature, changing, log
from reliability.lessons import move_sightings
from reliability.models import Domain, DomainName, Lesson, Run, Sample, Wording
from reliability.recording import rescore, void_gap_reports
from reliability.samples import Samples
from selfmodel_common.text import counted

M = TypeVar("M", bound=Model)


def set_voided(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> int:
    """Void or restore those of the samples that are in this domain. Returns how many changed."""
    with changing(domain):
        ids = _recount(domain, samples, voided=voided)
        if ids:
            which = f"sample {ids[0]}" if len(ids) == 1 else counted(len(ids), "sample")
            log(domain, f"{'Voided' if voided else 'Restored'} {which}", signature)
    return len(ids)


def erase_samples(ids: Collection[int]) -> None:
    """Delete samples as if they had never come, with what only they had made. Call it inside `writing`."""
    samples = Sample.objects.filter(pk__in=ids)
    domain_ids, lesson_ids, run_ids, host_ids = (
        set(samples.values_list(field, flat=True)) for field in ("domain", "lesson", "run", "host")
    )
    for domain in Domain.objects.filter(pk__in=domain_ids):
        _recount(domain, samples, voided=True)
    samples.delete()
    lessons = list(_unused(Lesson.objects.filter(pk__in=lesson_ids), "lesson").values_list("id", flat=True))
    Wording.objects.filter(lesson__in=lessons).delete()
    Lesson.objects.filter(pk__in=lessons).delete()
    _unused(Run.objects.filter(pk__in=run_ids), "run").delete()
    _unused(Host.objects.filter(pk__in=host_ids, snapshot=None, gaps=None), "host").delete()
    # A domain that people have worked on keeps its log.
    domains = list(_unused(Domain.objects.filter(pk__in=domain_ids, log=None, lessons=None), "domain"))
    DomainName.objects.filter(domain__in=domains).delete()
    Domain.objects.filter(pk__in=[domain.pk for domain in domains]).delete()


def _unused(rows: QuerySet[M], field: str) -> QuerySet[M]:
    return rows.exclude(Exists(Sample.objects.filter(**{field: OuterRef("pk")})))


def _recount(domain: Domain, samples: Samples, *, voided: bool) -> list[int]:
    changing_samples = samples.filter(domain=domain, voided=not voided)
    rows = list(changing_samples.values_list("occurred_at", "id", "success", "lesson"))
    if not rows:
        return []
    void_gap_reports(domain, changing_samples, voided=voided)
    changing_samples.update(voided=voided, score_after=None)
    sign = -1 if voided else 1
    domain.sample_count += sign * len(rows)
    domain.success_count += sign * sum(success for _, _, success, _ in rows)
    rescore(domain, [(at, sample_id) for at, sample_id, _, _ in rows])
    domain.save(update_fields=Domain.TOTAL_FIELDS)
    per_lesson = Counter(lesson_id for *_, lesson_id in rows if lesson_id)
    for lesson in Lesson.objects.in_bulk(per_lesson).values():
        lesson.count += sign * per_lesson[lesson.pk]
        move_sightings(lesson)
        lesson.save(update_fields=Lesson.TOTAL_FIELDS)
    return [sample_id for _, sample_id, _, _ in rows]

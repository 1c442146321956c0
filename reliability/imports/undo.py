"""Deleting the samples of an import that is undone."""

from collections import defaultdict
from collections.abc import Collection
from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from inventory.models import Gap, Host
from reliability.corrections.totals import recount
from reliability.models import Domain, DomainName, Lesson, LessonQuerySet, Mistake, Run, Sample, Wording

M = TypeVar("M", bound=Model)


def erase_samples(ids: Collection[int]) -> None:
    """Delete samples as if they had never arrived, with the rows that only they created. Call it inside `writing`."""
    samples = Sample.objects.filter(pk__in=ids)
    lesson_ids, run_ids, host_ids = (set(samples.values_list(field, flat=True)) for field in ("lesson", "run", "host"))
    in_domain = defaultdict(list)
    for sample_id, domain_id in samples.values_list("id", "domain"):
        in_domain[domain_id].append(sample_id)
    for domain in Domain.objects.filter(pk__in=in_domain):
        # Filter by id alone. With the domain in the filter too, SQLite would walk all of the domain's samples.
        recount(domain, Sample.objects.filter(pk__in=in_domain[domain.pk]), voided=True)
    mistakes = Mistake.objects.filter(sample__in=ids)
    lesson_ids |= set(mistakes.values_list("lesson", flat=True))
    owner = Coalesce("lesson__merging_into", "lesson")
    vouched_for = {*samples.filter(held=False).values_list(owner, flat=True)}
    vouched_for |= {*mistakes.filter(sample__held=False).values_list(owner, flat=True)}
    samples.delete()
    _hold_again(Lesson.objects.filter(pk__in=vouched_for, approved=False))
    reported = Lesson.objects.filter(pk__in=lesson_ids, written=False, kept=False, absorbed=None)
    reported = reported.exclude(Exists(Mistake.objects.filter(lesson=OuterRef("pk"))))
    lessons = list(_unused(reported, "lesson").values_list("id", flat=True))
    Wording.objects.filter(lesson__in=lessons).delete()
    Lesson.objects.filter(pk__in=lessons).delete()
    _unused(Run.objects.filter(pk__in=run_ids), "run").delete()
    # Skip a host that is being deleted: it has no current snapshot, but may still have older snapshots.
    unsurveyed = Host.objects.filter(pk__in=host_ids, snapshot=None, former_key=None)
    hosts = list(_unused(unsurveyed, "host").values_list("id", flat=True))
    Gap.objects.filter(host__in=hosts, reports=None).delete()
    Host.objects.filter(pk__in=hosts, gaps=None).delete()
    # Keep a domain that people have worked on, for its log, and a domain with an alert, whose end must be announced.
    bare = Domain.objects.filter(pk__in=in_domain, log=None, lessons=None, alerts=None, correction=None)
    domains = list(_unused(bare, "domain"))
    DomainName.objects.filter(domain__in=domains).delete()
    Domain.objects.filter(pk__in=[domain.pk for domain in domains]).delete()


def _hold_again(lessons: LessonQuerySet) -> None:
    """Make those of the lessons wait for approval that only an eval tool has reported."""
    for own in (Sample.objects.filter(held=False), Mistake.objects.filter(sample__held=False)):
        arriving = own.filter(lesson__merging_into=OuterRef("pk"))  # A merge of lessons has yet to hand these over.
        lessons = lessons.filter(~Exists(own.filter(lesson=OuterRef("pk"))), ~Exists(arriving))
    lessons.update(held=True)


def _unused(rows: QuerySet[M], field: str) -> QuerySet[M]:
    return rows.exclude(Exists(Sample.objects.filter(**{field: OuterRef("pk")})))

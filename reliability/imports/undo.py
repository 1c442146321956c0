"""Taking back the samples and amendments of an import that is undone."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from inventory.models import Gap, Host
from reliability.alerts.notifications import close_and_tell
from reliability.diagnosis.assessments import outdate_assessment
from reliability.models import (
    Alert,
    Domain,
    DomainName,
    Import,
    Lesson,
    LessonQuerySet,
    Mistake,
    Repeat,
    Revision,
    Run,
    Sample,
    Wording,
)
from reliability.recording.revising import Histories
from reliability.recording.totals import delete_samples
from selfmodel_common.sql.statements import id_list

M = TypeVar("M", bound=Model)

_LOOKED_AT = 10  # For each sample that is taken.


def next_to_withdraw(job: Import, count: int) -> list[int]:
    """Return some of the newest samples, which need the least rescoring, from as few domains as will do."""
    ids = defaultdict(list)
    for pk, domain_id in job.samples.order_by("-id").values_list("id", "domain")[: _LOOKED_AT * count]:
        ids[domain_id].append(pk)
    return [pk for own in sorted(ids.values(), key=len, reverse=True) for pk in own][:count]


def withdraw(job: Import, sample_ids: Collection[int]) -> None:
    """Take back what the import said of these samples. Call it inside `writing`.

    A sample stays if another import has repeated it, or if a verdict from elsewhere is left. In the second case, its
    first report can be imported afresh.
    """
    handed_over = _hand_over(job, sample_ids)
    amended = Revision.objects.filter(sample__in=id_list(sample_ids)).values_list("sample", flat=True)
    histories = Histories(set(amended))
    kept = []
    for sample in histories.samples.values():
        history, made_it = histories.of(sample), sample.imported_in_id == job.pk
        own = [each for each in history if each.imported_in_id == job.pk or (made_it and not each.rank)]
        if len(own) < len(history):
            kept.append(sample)
            for revision in own:
                histories.remove(revision)
    lessons = [(sample.lesson_id, sample.held) for sample in kept if sample.lesson_id]
    histories.save(timezone.now())
    Sample.objects.filter(pk__in=[sample.pk for sample in kept if sample.imported_in_id == job.pk]).update(
        imported_in=None
    )
    _tidy_lessons({pk for pk, _ in lessons}, {pk for pk, held in lessons if not held})
    if rest := {*sample_ids} - {sample.pk for sample in kept} - handed_over:
        erase_samples(rest)


def _hand_over(job: Import, sample_ids: Collection[int]) -> set[int]:
    """Give what other imports have also reported to those imports, and return the ids of the samples given."""
    given: set[int] = set()
    for repeat, ids in repeats_of(sample_ids):
        if repeat.of_id != job.pk:
            own = job.samples.filter(pk__in=ids)
            given.update(own.values_list("id", flat=True))
            # An import from before this one cannot have repeated its amendments.
            if repeat.amends and not (job.stored_at and repeat.of.stored_at and repeat.of.stored_at < job.stored_at):
                job.revisions.filter(sample__in=ids).update(imported_in=repeat.of_id)
            else:
                job.revisions.filter(sample__in=own.filter(provisional=True)).update(imported_in=repeat.of_id)
            own.update(imported_in=repeat.of_id)
    return given


def repeats_of(sample_ids: Collection[int], **only: object) -> Iterator[tuple[Repeat, list[int]]]:
    """Yield each repeat of some of the samples, with the ids of those, oldest first."""
    if ids := sorted(sample_ids):
        for repeat in Repeat.objects.filter(first__lte=ids[-1], last__gte=ids[0], **only).order_by("id"):
            if own := ids[bisect_left(ids, repeat.first) : bisect_right(ids, repeat.last)]:
                yield repeat, own


def erase_samples(ids: Collection[int]) -> None:
    """Delete samples as if they had never arrived, with the rows that only they created. Call it inside `writing`."""
    samples, mistakes = Sample.objects.filter(pk__in=id_list(ids)), Mistake.objects.filter(sample__in=id_list(ids))
    owner = Coalesce("lesson__merging_into", "lesson")
    lessons = {*samples.values_list("lesson", owner, "held"), *mistakes.values_list("lesson", owner, "sample__held")}
    places = set(samples.values_list("run", "host"))
    run_ids, host_ids = {run for run, _ in places}, {host for _, host in places}
    changed = delete_samples(ids)
    _tidy_lessons({pk for pk, _, _ in lessons}, {pk for _, pk, held in lessons if not held})
    runs = Run.objects.filter(pk__in=run_ids)
    outdate_assessment(*Domain.objects.filter(worse_runs__in=runs))
    _unused(runs.filter(faults=[]), "run").delete()
    # Skip a host that is being deleted: it has no current snapshot, but may still have older snapshots.
    unsurveyed = Host.objects.filter(pk__in=host_ids, snapshot=None, former_key=None)
    hosts = list(_unused(unsurveyed, "host").values_list("id", flat=True))
    Gap.objects.filter(host__in=hosts, reports=None).delete()
    Host.objects.filter(pk__in=hosts, gaps=None).delete()
    # Keep a domain that people have worked on, for its log.
    bare = Domain.objects.filter(pk__in=[each.pk for each in changed], log=None, lessons=None, correction=None)
    if domains := list(_unused(bare, "domain")):
        close_and_tell(Alert.objects.filter(domain__in=domains), "Its samples were removed.")
    DomainName.objects.filter(domain__in=domains).delete()
    Domain.objects.filter(pk__in=[domain.pk for domain in domains]).delete()


def _tidy_lessons(reported: Collection[int], vouched_for: Collection[int]) -> None:
    """Deal with the lessons that have lost samples. `vouched_for` have lost some that came from no eval tool."""
    if not reported:
        return
    _hold_again(Lesson.objects.filter(pk__in=vouched_for, approved=False))
    lessons = Lesson.objects.filter(pk__in=reported, written=False, kept=False, absorbed=None)
    lessons = lessons.exclude(Exists(Mistake.objects.filter(lesson=OuterRef("pk"))))
    unused = list(_unused(lessons, "lesson").values_list("id", flat=True))
    Wording.objects.filter(lesson__in=unused).delete()
    Lesson.objects.filter(pk__in=unused).delete()


def _hold_again(lessons: LessonQuerySet) -> None:
    """Make those of the lessons wait for approval that only an eval tool has reported."""
    for own in (Sample.objects.filter(held=False), Mistake.objects.filter(sample__held=False)):
        arriving = own.filter(lesson__merging_into=OuterRef("pk"))  # A merge of lessons has yet to hand these over.
        lessons = lessons.filter(~Exists(own.filter(lesson=OuterRef("pk"))), ~Exists(arriving))
    lessons.update(held=True)


def _unused(rows: QuerySet[M], field: str) -> QuerySet[M]:
    return rows.exclude(Exists(Sample.objects.filter(**{field: OuterRef("pk")})))

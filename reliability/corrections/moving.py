"""The steps of a merge of domains. Until the last, a sample of either domain may have its lesson in the other."""

from reliability.corrections.absorbing import absorb, empty_some_lessons
from reliability.corrections.totals import briefs_of, by_id, move_totals
from reliability.domains.samples import newest_first
from reliability.lessons.sightings import wording_key
from reliability.models import Correction, Domain, Lesson, LogEntry, Wording


def merge_some(job: Correction, size: int) -> bool:
    """Some of each kind, so that the score need not wait for the lessons, nor they for it."""
    target, source = sorted(job.domains.all(), key=lambda domain: domain.merging_into_id is not None)
    job.progress += _move_samples(source, target, size)
    _move_lessons(source, target, size)
    empty_some_lessons(target, size)
    LogEntry.objects.filter(pk__in=list(source.log.values_list("id", flat=True)[:size])).update(domain=target)
    if any(left.exists() for left in (source.samples, source.lessons, source.log, target.lessons.emptying())):
        return False
    source.delete()
    return True


def _move_samples(source: Domain, target: Domain, size: int) -> int:
    """The newest first, since they make the score. Returns how many of them count."""
    briefs = briefs_of(newest_first(source.samples.all())[:size])
    by_id(briefs).update(domain=target, score_after=None)
    if counted := [each for each in briefs if not each.voided]:
        move_totals(source, counted, -1)
        move_totals(target, counted, 1)
    return len(counted)


def _move_lessons(source: Domain, target: Domain, size: int) -> None:
    """Two lessons that share a wording become one, with what was decided about either."""
    ids = list(source.lessons.values_list("id", flat=True)[:size])
    Lesson.objects.filter(pk__in=ids).update(domain=target)
    moving = dict(Wording.objects.filter(lesson__in=ids).values_list("key", "id"))
    shared = list(target.wordings.filter(key__in=moving).values_list("key", "id"))
    for key, staying in shared:
        # Read one by one, since absorbing a lesson moves its other wordings too.
        into, other = (Lesson.objects.get(wordings=pk) for pk in (staying, moving[key]))
        if into == other:
            continue
        if wording_key(into.success, into.text) == key != wording_key(other.success, other.text):
            into, other = other, into  # The one that a person has reworded.
        into.held &= other.held
        into.approved |= other.approved
        absorb(into, [other], chosen=False)
    Wording.objects.filter(pk__in=[moving[key] for key, _ in shared]).delete()
    Wording.objects.filter(pk__in=moving.values()).update(domain=target)

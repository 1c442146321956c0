"""One lesson taking in others: their wordings and what was decided about them at once, and their samples in steps."""

from collections.abc import Sequence

from reliability.corrections.totals import Brief, briefs_of, by_id
from reliability.domains.samples import newest_first
from reliability.lessons.sightings import add_sightings, drop_sightings
from reliability.models import Correction, Domain, Lesson, Sample, Wording
from selfmodel_common.sql.storing import update_instances

_DECISIONS = ("pinned", "kept", "written", "trial", "retired_at", "dismissed", "held", "approved")


def absorb(into: Lesson, others: Sequence[Lesson], *, chosen: bool) -> None:
    """If a person has `chosen` these, a retired one does not take one that is in use out of the prompt."""
    for other in others:
        _take_decisions(into, other, retired_too=not chosen or into.is_retired or not other.is_retired)
    into.save(update_fields=_DECISIONS)
    Wording.objects.filter(lesson__in=others).update(lesson=into)
    Lesson.objects.filter(merging_into__in=others).update(merging_into=into)
    emptying = Lesson.objects.filter(pk__in=[other.pk for other in others])
    emptying.update(merging_into=into, pinned=False, kept=False, trial=None)
    # The last sighting decides whether it is retired, so that one cannot wait.
    latest = max(others, key=lambda other: (other.count > 0, other.last_seen, other.last_arrival))
    if latest.count:
        _hand_over(latest.pk, into.pk, briefs_of(Sample.objects.filter(pk=latest.last_arrival)))
    into.refresh_from_db(fields=Lesson.TOTAL_FIELDS)


def _take_decisions(into: Lesson, other: Lesson, *, retired_too: bool) -> None:
    into.pinned |= other.pinned
    into.kept |= other.kept
    into.written |= other.written
    if other.is_on_trial or not into.trial:
        into.trial = other.trial
    if retired_too:
        into.retired_at = max(filter(None, [into.retired_at, other.retired_at]), default=None)
        into.dismissed |= other.dismissed
    into.last_seen = max(filter(None, [into.last_seen, other.last_seen]), default=None)  # Only for the test below.
    if into.is_retired:
        into.pinned = into.kept = False


def absorb_some(job: Correction, size: int) -> bool:
    domain = job.domains.get()
    job.progress += empty_some_lessons(domain, size)
    return not domain.lessons.emptying().exists()


def empty_some_lessons(domain: Domain, size: int) -> int:
    """Delete each absorbed lesson once it has handed over its samples. Returns how many of those count."""
    room, moved, emptied = size, 0, []
    for lesson_id, into_id in domain.lessons.emptying().values_list("id", "merging_into")[:size]:
        briefs = briefs_of(newest_first(Sample.objects.filter(lesson=lesson_id))[:room])
        moved += _hand_over(lesson_id, into_id, briefs)
        if not (room := room - len(briefs)):
            break
        emptied.append(lesson_id)
    Lesson.objects.filter(pk__in=emptied).delete()
    return moved


def _hand_over(lesson_id: int, into_id: int, briefs: Sequence[Brief]) -> int:
    by_id(briefs).update(lesson=into_id)
    if sightings := [each.position for each in briefs if not each.voided]:
        lessons = Lesson.objects.in_bulk([lesson_id, into_id])
        drop_sightings(lessons[lesson_id], sightings)
        add_sightings(lessons[into_id], sightings)
        update_instances(lessons.values(), Lesson.TOTAL_FIELDS)
    return len(sightings)

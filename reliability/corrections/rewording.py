"""Rewording, merging and regrouping lessons. Samples always keep their own text."""

from collections.abc import Sequence

from django.utils import timezone

from reliability.corrections.steps import begin, hold
from reliability.domains.changes import Signature, changing, log, named, quoted
from reliability.domains.samples import newest_first
from reliability.lessons.confirming import confirm
from reliability.lessons.shapes import shape_apart, shape_key
from reliability.lessons.sightings import add_sightings, claim_group, drop_sightings, sightings_in, wording_key
from reliability.models import Correction, Domain, Lesson, LessonQuerySet, Mistake, Sample, Trial, Wording
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.shared.text import counted
from selfmodel_common.sql.storing import update_instances

_DECISIONS = ("pinned", "kept", "written", "trial", "retired_at", "dismissed", "held", "approved", "mistake")


def start_rewording(*, lesson: Lesson, text: str, signature: Signature) -> Correction:
    """Reword the lesson. This takes long only if a lesson that is out of use has the new wording and many samples."""

    def prepare() -> Correction:
        with changing(lesson.domain, lesson):
            if text != lesson.text:
                log(lesson.domain, f"Reworded {quoted(lesson.text)} as {quoted(text)}", signature)
                _set_text(lesson, text)
            return _gather_samples(lesson)

    return begin(lesson.domain.agent_id, prepare, absorb_some)


def start_merging_lessons(*, domain: Domain, lessons: Sequence[Lesson], text: str, signature: Signature) -> Correction:
    if len(set(lessons)) < 2 or len({lesson.success for lesson in lessons}) > 1:
        raise InvalidRequest("Choose two or more failure patterns, or two or more strategies.")

    def prepare() -> Correction:
        with changing(domain, *lessons):
            into, *rest = sorted(set(lessons), key=lambda one: (one.is_retired, one.is_waiting, -one.count, one.pk))
            absorb(into, rest, chosen=True)
            _set_text(into, text or into.text)
            log(domain, f"Merged {counted(len(rest) + 1, 'lesson')} into {quoted(into.text)}", signature)
            return _gather_samples(into)

    return begin(domain.agent_id, prepare, absorb_some)


def group_members(domain: Domain, success: bool, shape: int) -> LessonQuerySet:
    """Return the lessons that a decision about their group covers. A mistake is a group by itself."""
    lessons = domain.lessons.filter(success=success, shape=shape, mistake="", merging_into=None)
    return lessons.filter(kept=False, pinned=False).exclude(trial__state=Trial.State.RUNNING)


def start_merging_group(
    *, domain: Domain, success: bool, shape: int, text: str, retired: bool, signature: Signature
) -> Correction:
    """Make a group one lesson with this text, toward which later texts of its shape count. It may be retired too."""

    def prepare() -> Correction:
        with changing(domain):
            members = group_members(domain, success, shape)
            if not (into := members.in_use().order_by("held", "-approved", "-count", "id").first()):
                raise Conflict("This group is gone. Someone may have just changed it.")
            _start_emptying(members.exclude(pk=into.pk), into)
            claim_group(into)
            into.retired_at, into.dismissed = timezone.now() if retired else None, retired
            into.save(update_fields=["retired_at", "dismissed"])
            _set_text(into, text)
            log(domain, f"{'Retired the group' if retired else 'Reworded a group as'} {quoted(text)}", signature)
            return _gather_samples(into)

    return begin(domain.agent_id, prepare, absorb_some)


def _gather_samples(into: Lesson) -> Correction:
    """Create the correction that moves the samples of the absorbed lessons to `into`."""
    return hold(
        Domain.objects.filter(pk=into.domain_id),
        Correction.Kind.MERGE_LESSONS,
        f"Merging lessons into {quoted(into.text)}",
        agent_id=into.domain.agent_id,
        subject_id=into.pk,
        total=sum(into.absorbed.values_list("count", flat=True)),
    )


def set_grouped(*, domain: Domain, lessons: Sequence[Lesson], grouped: bool, signature: Signature) -> int:
    """Split lessons from their groups, or put them back. Lessons that are split from one group form a new group."""
    with changing(domain):
        chosen = domain.lessons.filter(pk__in=[lesson.pk for lesson in lessons])
        moved = [each for each in chosen if each.is_split or not grouped]
        apart = {lesson.shape: shape_apart() for lesson in moved}
        for lesson in moved:
            lesson.shape = shape_key(lesson.text) if grouped else apart[lesson.shape]
        update_instances(moved, ["shape"])
        if which := moved and named([lesson.text for lesson in moved]):
            log(domain, f"Put {which} back in a group" if grouped else f"Split {which} from a group", signature)
    return len(moved)


def _set_text(lesson: Lesson, text: str) -> None:
    key = wording_key(lesson.success, text)
    owner = lesson.domain.wordings.get_or_create(key=key, defaults={"lesson": lesson})[0].lesson
    if owner != lesson:
        if owner.is_in_use:
            raise Conflict("Another lesson already has this wording. Merge the two instead.", field="text")
        # The other lesson is retired or has only voided samples, so nobody could select it for a merge.
        absorb(lesson, [owner], chosen=True)
    lesson.text = text
    lesson.shape = lesson.shape if lesson.is_split or lesson.mistake else shape_key(text)
    lesson.settle()
    lesson.save(update_fields=["text", "shape", *Lesson.SETTLED_FIELDS])


def absorb(into: Lesson, others: Sequence[Lesson], *, chosen: bool) -> None:
    """Merge the `others` into one lesson. Their samples follow later, in steps.

    If a person or a trial has `chosen` them, absorbing a retired lesson does not retire a lesson that is in use.
    """
    for other in others:
        _take_decisions(into, other, retired_too=not chosen or into.is_retired or not other.is_retired)
    into.save(update_fields=_DECISIONS)
    _start_emptying(Lesson.objects.filter(pk__in=[other.pk for other in others]), into)
    # The last sighting decides whether the lesson is retired, so the latest sample is handed over at once.
    latest = max(others, key=lambda other: (other.count > 0, other.last_seen, other.last_arrival))
    if latest.count:
        _hand_over(latest.pk, into.pk, [latest.last_arrival])
    into.refresh_from_db(fields=[*Lesson.TOTAL_FIELDS, "text", "unconfirmed"])


def _start_emptying(lessons: LessonQuerySet, into: Lesson) -> None:
    Wording.objects.filter(lesson__in=lessons).update(lesson=into)
    Lesson.objects.filter(merging_into__in=lessons).update(merging_into=into)
    lessons.update(merging_into=into, pinned=False, kept=False, trial=None)


def _take_decisions(into: Lesson, other: Lesson, *, retired_too: bool) -> None:
    into.pinned |= other.pinned
    into.kept |= other.kept
    into.written |= other.written
    if into.mistake in ("", Lesson.Kind.UNNAMED) and other.mistake != Lesson.Kind.UNNAMED:
        into.mistake = other.mistake  # The lesson can be told if either could.
    if other.is_on_trial or not into.trial:
        into.trial = other.trial
    if retired_too:
        into.retired_at = max(filter(None, [into.retired_at, other.retired_at]), default=None)
        into.dismissed |= other.dismissed
    # Set `last_seen` only so that `is_retired` is right below. The value is not saved.
    into.last_seen = max(filter(None, [into.last_seen, other.last_seen]), default=None)
    if into.is_retired:
        into.pinned = into.kept = False


def absorb_some(job: Correction, size: int) -> bool:
    if not (domain := job.domains.first()):  # The job failed, and its lesson was merged or deleted before the retry.
        return True
    job.progress += empty_some_lessons(domain, size)
    return not domain.lessons.emptying().exists()


def empty_some_lessons(domain: Domain, size: int) -> int:
    """Move up to `size` samples out of absorbed lessons, and delete each lesson that is then empty.

    Return how many of the moved samples are not voided.
    """
    room, moved, emptied = size, 0, []
    for lesson_id, into_id in domain.lessons.emptying().values_list("id", "merging_into")[:size]:
        ids = list(newest_first(Sample.objects.filter(lesson=lesson_id)).values_list("id", flat=True)[:room])
        mistakes = newest_first(Mistake.objects.filter(lesson=lesson_id), sample="sample_id")
        ids += mistakes.values_list("sample", flat=True)[: room - len(ids)]
        moved += _hand_over(lesson_id, into_id, ids)
        if not (room := room - len(ids)):
            break
        emptied.append(lesson_id)
    Lesson.objects.filter(pk__in=emptied).delete()
    return moved


def _hand_over(lesson_id: int, into_id: int, sample_ids: Sequence[int]) -> int:
    before = sightings_in(sample_ids)
    # Find the rows by sample alone. With the lesson in the filter too, SQLite would walk all of the lesson's rows.
    for rows in (Sample.objects.filter(pk__in=sample_ids), Mistake.objects.filter(sample__in=sample_ids)):
        ids = [pk for pk, own in rows.values_list("id", "lesson") if own == lesson_id]
        rows.model.objects.filter(pk__in=ids).update(lesson=into_id)
    if sightings := before[lesson_id]:
        lessons = Lesson.objects.in_bulk([lesson_id, into_id])
        drop_sightings({lessons[lesson_id]: sightings})
        add_sightings(lessons[into_id], sightings - before[into_id])  # A sample may have reported both.
        update_instances(lessons.values(), Lesson.TOTAL_FIELDS)
        confirm([lessons[into_id]])
    return len(sightings)

"""Rewording, merging and regrouping lessons. Samples always keep their own text."""

from collections.abc import Sequence

from reliability.corrections.changes import Signature, changing, log, named, quoted
from reliability.lessons import move_sightings, wording_key
from reliability.models import Domain, Lesson
from reliability.shapes import shape_apart, shape_key
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.text import counted


def reword_lesson(*, lesson: Lesson, text: str, signature: Signature) -> None:
    with changing(lesson.domain, lesson):
        if text == lesson.text:
            return
        log(lesson.domain, f"Reworded {quoted(lesson.text)} as {quoted(text)}", signature)
        _set_text(lesson, text)


def merge_lessons(*, domain: Domain, lessons: Sequence[Lesson], text: str = "", signature: Signature) -> Lesson:
    """Merge the lessons into one, worded as `text` or else as the most frequent of them."""
    if len(set(lessons)) < 2 or len({lesson.success for lesson in lessons}) > 1:
        raise InvalidRequest("Choose two or more failure patterns, or two or more strategies.")
    with changing(domain, *lessons):
        into, *rest = sorted(set(lessons), key=lambda each: (each.is_retired, each.is_waiting, -each.count, each.pk))
        for lesson in rest:
            _join(into, lesson)
        _set_text(into, text or into.text)
        log(domain, f"Merged {counted(len(rest) + 1, 'lesson')} into {quoted(into.text)}", signature)
    return into


def move_lessons(source: Domain, target: Domain) -> None:
    """For a merge of domains. Two lessons that share a wording become one, with what was decided about either."""
    source.lessons.update(domain=target)
    shared = source.wordings.filter(key__in=target.wordings.values("key"))
    for key in list(shared.values_list("key", flat=True)):
        # Read one by one, since absorbing a lesson moves its other wordings too.
        into, other = (domain.wordings.get(key=key).lesson for domain in (target, source))
        if into == other:
            continue
        if wording_key(into.success, into.text) == key != wording_key(other.success, other.text):
            into, other = other, into  # The one that a person has reworded.
        into.held &= other.held
        into.approved |= other.approved
        _absorb(into, other, retired_too=True)
    shared.delete()
    source.wordings.update(domain=target)


def set_grouped(*, domain: Domain, lessons: Sequence[Lesson], grouped: bool, signature: Signature) -> int:
    """Split lessons from their groups, or put them back. Those split from one group form a new one."""
    with changing(domain):
        chosen = domain.lessons.filter(pk__in=[lesson.pk for lesson in lessons])
        moved = [each for each in chosen if each.is_split or not grouped]
        apart = {lesson.shape: shape_apart() for lesson in moved}
        for lesson in moved:
            lesson.shape = shape_key(lesson.text) if grouped else apart[lesson.shape]
        Lesson.objects.bulk_update(moved, ["shape"])
        if which := moved and named([lesson.text for lesson in moved]):
            log(domain, f"Put {which} back in a group" if grouped else f"Split {which} from a group", signature)
    return len(moved)


def _set_text(lesson: Lesson, text: str) -> None:
    key = wording_key(lesson.success, text)
    owner = lesson.domain.wordings.get_or_create(key=key, defaults={"lesson": lesson})[0].lesson
    if owner != lesson:
        if owner.is_in_use:
            raise Conflict("Another lesson already has this wording. Merge the two instead.", field="text")
        _join(lesson, owner)  # It is retired, or its samples are voided, so nobody can tick it to merge it.
    lesson.text = text
    lesson.shape = lesson.shape if lesson.is_split else shape_key(text)
    lesson.save(update_fields=["text", "shape"])


def _join(into: Lesson, other: Lesson) -> None:
    """A person has chosen these, so a retired one does not take one that is in use out of the prompt."""
    _absorb(into, other, retired_too=into.is_retired or not other.is_retired)


def _absorb(into: Lesson, other: Lesson, *, retired_too: bool) -> None:
    other.samples.update(lesson=into)
    other.wordings.update(lesson=into)
    into.count += other.count
    into.pinned |= other.pinned
    into.kept |= other.kept
    into.written |= other.written
    if other.is_on_trial or not into.trial:
        into.trial = other.trial
    if retired_too:
        into.retired_at = max(filter(None, [into.retired_at, other.retired_at]), default=None)
        into.dismissed |= other.dismissed
    other.delete()
    move_sightings(into)
    if into.is_retired:
        into.pinned = into.kept = False
    into.save()

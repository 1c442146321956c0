"""Approving, rewording, merging, pinning and retiring lessons. Samples always keep their own text."""

from collections.abc import Sequence

from django.utils import timezone

from reliability.corrections.log import Signature, changing, log, quoted
from reliability.lessons import MAX_LISTED, move_sightings, wording_key
from reliability.models import Domain, Lesson
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.text import counted


def approve_lessons(*, domain: Domain, lessons: Sequence[Lesson], signature: Signature) -> int:
    """Let held lessons into the prompt. Returns how many were held."""
    with changing(domain):
        held = domain.lessons.filter(pk__in=[lesson.pk for lesson in lessons], held=True)
        texts = list(held.values_list("text", flat=True))
        if held.update(held=False):
            which = quoted(texts[0]) if len(texts) == 1 else counted(len(texts), "lesson")
            log(domain, f"Approved {which} for the prompt", signature)
    return len(texts)


def reword_lesson(*, lesson: Lesson, text: str, signature: Signature) -> None:
    with changing(lesson.domain, lesson):
        if text == lesson.text:
            return
        log(lesson.domain, f"Reworded {quoted(lesson.text)} as {quoted(text)}", signature)
        _set_text(lesson, text)


def _set_text(lesson: Lesson, text: str) -> None:
    key = wording_key(lesson.success, text)
    owner = lesson.domain.wordings.get_or_create(key=key, defaults={"lesson": lesson})[0].lesson
    if owner != lesson:
        if owner.count:
            raise Conflict("Another lesson already has this wording. Merge the two instead.", field="text")
        absorb(lesson, owner)  # Its samples are all voided, so nobody can see it to merge it.
    lesson.text = text
    lesson.save(update_fields=["text"])


def merge_lessons(*, domain: Domain, lessons: Sequence[Lesson], text: str = "", signature: Signature) -> Lesson:
    """Merge the lessons into one, worded as `text` or else as the most frequent of them."""
    if len(set(lessons)) < 2 or len({lesson.success for lesson in lessons}) > 1:
        raise InvalidRequest("Choose two or more failure patterns, or two or more strategies.")
    with changing(domain, *lessons):
        kept, *rest = sorted(set(lessons), key=lambda each: (each.is_retired, each.held, -each.count, each.pk))
        for lesson in rest:
            absorb(kept, lesson)
        _set_text(kept, text or kept.text)
        log(domain, f"Merged {counted(len(rest) + 1, 'lesson')} into {quoted(kept.text)}", signature)
    return kept


def absorb(kept: Lesson, other: Lesson) -> None:
    other.samples.update(lesson=kept)
    other.wordings.update(lesson=kept)
    kept.count += other.count
    kept.pinned |= other.pinned
    other.delete()
    move_sightings(kept)
    kept.save()


def set_pinned(*, lesson: Lesson, pinned: bool, signature: Signature) -> None:
    with changing(lesson.domain, lesson):
        if pinned == lesson.pinned:
            return
        if pinned and lesson.domain.lessons.filter(success=lesson.success, pinned=True).count() >= MAX_LISTED:
            raise InvalidRequest(f"The prompt holds {MAX_LISTED} lessons of a kind, and that many are pinned.")
        lesson.pinned = pinned
        lesson.save(update_fields=["pinned"])
        log(lesson.domain, f"{'Pinned' if pinned else 'Unpinned'} {quoted(lesson.text)}", signature)


def set_retired(*, lesson: Lesson, retired: bool, signature: Signature) -> None:
    with changing(lesson.domain, lesson):
        if retired == lesson.is_retired:
            return
        lesson.retired_at, lesson.pinned = timezone.now() if retired else None, False
        lesson.save(update_fields=["retired_at", "pinned"])
        log(lesson.domain, f"{'Retired' if retired else 'Brought back'} {quoted(lesson.text)}", signature)

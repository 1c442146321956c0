"""Writing, approving, pinning, keeping and retiring lessons, which decides what an agent is told."""

from collections.abc import Sequence

from django.utils import timezone

from reliability.domains.changes import Signature, changing, log, named, quoted
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import wording_key
from reliability.models import Domain, Lesson, LessonQuerySet
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.shared.block_layout import MAX_LISTED


def write_lesson(*, domain: Domain, success: bool, text: str, kept: bool, signature: Signature) -> Lesson:
    """Save a person's lesson as approved, and pinned if there is room. An existing lesson with the text is reused."""
    with changing(domain):
        key = wording_key(success, text)
        if not (lesson := domain.lessons.filter(wordings__domain=domain, wordings__key=key).first()):
            lesson = domain.lessons.create(success=success, text=text, shape=shape_key(text))
            domain.wordings.create(key=key, lesson=lesson)
        if wording_key(success, lesson.text) != key:
            if lesson.is_in_use:
                raise Conflict(f"This text counts toward {quoted(lesson.text)}. Reword that instead.", field="text")
            lesson.shape = shape_key(text)
        if not (lesson.written and lesson.is_in_use and lesson.text == text):
            lesson.text, lesson.written, lesson.approved, lesson.held = text, True, True, False
            lesson.retired_at, lesson.dismissed = None, False
            lesson.settle()
            lesson.pinned |= _has_room(lesson, "pinned")
            lesson.save()
            log(domain, f"Wrote {quoted(text)}", signature)
        if kept:
            set_kept(lesson=lesson, kept=True, signature=signature)
    return lesson


def approve_lessons(*, domain: Domain, lessons: Sequence[Lesson], signature: Signature) -> int:
    """Let waiting lessons into the prompt, and return how many were waiting."""
    with changing(domain):
        waiting, texts = _waiting(domain, lessons)
        if waiting.update(held=False, approved=True, captured=False, unconfirmed=False):
            log(domain, f"Approved {named(texts)} for the prompt", signature)
    return len(texts)


def reject_lessons(*, domain: Domain, lessons: Sequence[Lesson], signature: Signature) -> int:
    """Retire waiting lessons for good, and return how many were waiting."""
    with changing(domain):
        waiting, texts = _waiting(domain, lessons)
        if waiting.update(retired_at=timezone.now(), dismissed=True, pinned=False, kept=False):
            log(domain, f"Rejected {named(texts)}", signature)
    return len(texts)


def _waiting(domain: Domain, lessons: Sequence[Lesson]) -> tuple[LessonQuerySet, list[str]]:
    waiting = domain.lessons.waiting().filter(pk__in=[lesson.pk for lesson in lessons])
    return waiting, list(waiting.values_list("text", flat=True))


def set_pinned(*, lesson: Lesson, pinned: bool, signature: Signature) -> None:
    with changing(lesson.domain, lesson):
        if pinned != lesson.pinned:
            _set_flag(lesson, "pinned", pinned)
            log(lesson.domain, f"{'Pinned' if pinned else 'Unpinned'} {quoted(lesson.text)}", signature)


def set_kept(*, lesson: Lesson, kept: bool, signature: Signature) -> None:
    """Set whether the lesson stays in the prompt while its domain is healthy. Keeping a lesson also approves it."""
    with changing(lesson.domain, lesson):
        if kept == lesson.kept:
            return
        if lesson.is_on_trial:
            raise Conflict("This lesson is on trial, which will decide that. Stop the trial first.")
        if kept and not lesson.is_in_use:
            raise Conflict("This lesson has been retired, or its samples voided. Bring it back first.")
        if kept:
            lesson.approved, lesson.held = True, False
            lesson.settle()
        _set_flag(lesson, "kept", kept)
        log(lesson.domain, f"{'Kept' if kept else 'Stopped keeping'} {quoted(lesson.text)}", signature)


def _set_flag(lesson: Lesson, flag: str, value: bool) -> None:
    if value and not _has_room(lesson, flag):
        raise InvalidRequest(f"The prompt holds {MAX_LISTED} lessons of a kind, and that many are {flag}.")
    setattr(lesson, flag, value)
    lesson.save()


def _has_room(lesson: Lesson, flag: str) -> bool:
    return lesson.domain.lessons.filter(success=lesson.success, **{flag: True}).count() < MAX_LISTED


def set_retired(*, lesson: Lesson, retired: bool, signature: Signature) -> None:
    """Retire the lesson until it is next reported, or bring it back. A mistake stays retired, since it will recur."""
    with changing(lesson.domain, lesson):
        if retired == lesson.is_retired:
            return
        lesson.retired_at = timezone.now() if retired else None
        lesson.pinned = lesson.kept = False
        lesson.dismissed = retired and bool(lesson.mistake)
        lesson.save()
        log(lesson.domain, f"{'Retired' if retired else 'Brought back'} {quoted(lesson.text)}", signature)

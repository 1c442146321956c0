"""Rewording, merging and regrouping lessons. Samples always keep their own text."""

from collections.abc import Sequence

from reliability.corrections.absorbing import absorb
from reliability.corrections.jobs import begin, finish, finish_earlier
from reliability.domains.changes import Signature, changing, hold, log, named, quoted
from reliability.lessons.shapes import shape_apart, shape_key
from reliability.lessons.sightings import wording_key
from reliability.models import Correction, Domain, Lesson
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.shared.text import counted
from selfmodel_common.sql.storing import update_instances


def reword_lesson(*, lesson: Lesson, text: str, signature: Signature) -> None:
    finish_earlier(lesson.domain)
    finish(start_rewording(lesson=lesson, text=text, signature=signature))
    lesson.refresh_from_db()


def start_rewording(*, lesson: Lesson, text: str, signature: Signature) -> Correction:
    """It takes long only if a lesson that is out of use has the new wording, and many samples."""

    def prepare() -> Correction:
        with changing(lesson.domain, lesson):
            if text != lesson.text:
                log(lesson.domain, f"Reworded {quoted(lesson.text)} as {quoted(text)}", signature)
                _set_text(lesson, text)
            return _gather_samples(lesson)

    return begin(lesson.domain.agent_id, prepare)


def merge_lessons(*, domain: Domain, lessons: Sequence[Lesson], text: str = "", signature: Signature) -> Lesson:
    """Merge the lessons into one, worded as `text` or else as the most frequent of them."""
    finish_earlier(domain)
    job = finish(start_merging_lessons(domain=domain, lessons=lessons, text=text, signature=signature))
    into = next(lesson for lesson in lessons if lesson.pk == job.subject_id)
    into.refresh_from_db()
    return into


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

    return begin(domain.agent_id, prepare)


def _gather_samples(into: Lesson) -> Correction:
    return hold(
        Domain.objects.filter(pk=into.domain_id),
        Correction.Kind.MERGE_LESSONS,
        f"Merging lessons into {quoted(into.text)}",
        agent_id=into.domain.agent_id,
        subject_id=into.pk,
        total=sum(into.absorbed.values_list("count", flat=True)),
    )


def set_grouped(*, domain: Domain, lessons: Sequence[Lesson], grouped: bool, signature: Signature) -> int:
    """Split lessons from their groups, or put them back. Those split from one group form a new one."""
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
        absorb(lesson, [owner], chosen=True)  # It is retired, or its samples are voided, so nobody can tick it.
    lesson.text = text
    lesson.shape = lesson.shape if lesson.is_split else shape_key(text)
    lesson.save(update_fields=["text", "shape"])

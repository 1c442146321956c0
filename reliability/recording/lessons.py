"""Counting the outcomes that are being recorded toward their lessons, and storing their mistakes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reliability.lessons.captured_text import captured_key, mistake_key
from reliability.lessons.confirming import confirm, is_due, wording_of
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import add_sightings, lessons_by_key, wording_key
from reliability.models import Lesson, Mistake, Wording, session_of
from reliability.recording.entries import Entry
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.shapes import shape_of
from selfmodel_common.sql.statements import run_together
from selfmodel_common.sql.storing import insert_instances


class _Report(NamedTuple):
    """An entry's own lesson, or else one of its mistakes."""

    entry: Entry
    key: str  # The key of the lesson that is made if there is none.
    first_choice: str
    mistake: rules.Mistake | None = None


def attach_lessons(entries: Sequence[Entry]) -> None:
    """Give each entry the lessons of its own text and of its mistakes, creating any that are new."""
    by_domain: dict[int, list[_Report]] = defaultdict(list)
    for entry in entries:
        if entry.outcome.lesson or entry.outcome.mistakes:
            by_domain[entry.domain.id] += _reports_of(entry)
    keys = {pk: {key for each in own for key in (each.key, each.first_choice)} for pk, own in by_domain.items()}
    stored = {domain_id: lessons_by_key(domain_id, wanted) for domain_id, wanted in keys.items()}
    run_together(*stored.values())
    new: list[tuple[str, Lesson]] = []
    for domain_id, reports in by_domain.items():
        lessons = stored[domain_id].result
        for report in reports:
            if not (lesson := lessons.get(report.first_choice) or lessons.get(report.key)):
                lesson = lessons[report.key] = _new_lesson(report)
                new.append((report.key, lesson))
            if report.mistake:
                report.entry.mistakes += ((report.mistake, lesson),)
            else:
                report.entry.lesson = lesson
    insert_instances([lesson for _, lesson in new])
    insert_instances([Wording(domain_id=lesson.domain_id, key=key, lesson_id=lesson.pk) for key, lesson in new])


def _reports_of(entry: Entry) -> Iterator[_Report]:
    outcome = entry.outcome
    mistakes = {each.as_tuple(): mistake_key(each.as_tuple()) for each in outcome.mistakes}
    for each in outcome.mistakes:
        key = mistakes[each.as_tuple()]
        yield _Report(entry, key, key, each.as_tuple())
    if not (text := outcome.lesson):
        return
    key = exact = wording_key(outcome.success, text)
    if entry.captured and not entry.held:
        # A failure that only repeats one of its mistakes is that mistake, so that one decision covers both.
        forms = {shape_of(form): own for each, own in mistakes.items() for form in (each.text, _with_rule(each))}
        key = (not outcome.success and forms.get(shape_of(text))) or captured_key(outcome.success, text)
    yield _Report(entry, key, exact)


def _with_rule(mistake: rules.Mistake) -> str:
    return wording_of(rules.Mistake(mistake.text, mistake.rule))


def _new_lesson(report: _Report) -> Lesson:
    entry, mistake = report.entry, report.mistake
    lesson = Lesson(domain_id=entry.domain.id, held=entry.held, shape=0)
    if mistake:
        lesson.success, lesson.text, lesson.mistake = False, wording_of(mistake), _kind_of(mistake)
        # Two rules may differ only in a number, which a shape leaves out.
        lesson.shape = int(report.key[:15], 16) if mistake.rule else shape_key(mistake.text)
    else:
        lesson.success, lesson.text = entry.outcome.success, entry.outcome.lesson
        lesson.shape = shape_key(lesson.text)
    lesson.captured = lesson.unconfirmed = bool(mistake) or report.key != report.first_choice
    return lesson


def _kind_of(mistake: rules.Mistake) -> str:
    return Lesson.Kind.RULE if mistake.rule else Lesson.Kind.MISUSE if mistake.failed else Lesson.Kind.UNNAMED


def insert_mistakes(entries: Sequence[Entry]) -> None:
    insert_instances(
        [
            Mistake(
                sample_id=entry.sample_id,
                lesson_id=lesson.pk,
                agent_id=entry.origin.agent_id,
                project=entry.project,
                session=session_of(entry.outcome.session_id, entry.sample_id),
                occurred_at=entry.at,
                voided=entry.voided,
                **mistake._asdict(),
            )
            for entry in entries
            for mistake, lesson in entry.mistakes
        ]
    )


def count_sightings(entries: Sequence[Entry]) -> list[Lesson]:
    """Add the entries, which have been stored, to their lessons' totals. Return those lessons for saving."""
    by_lesson: dict[int, dict[int, Entry]] = defaultdict(dict)
    lessons: dict[int, Lesson] = {}
    named: set[int] = set()
    for entry in entries:
        for mistake, lesson in [*entry.mistakes, (None, entry.lesson)] if entry.lesson or entry.mistakes else ():
            if lesson and not entry.voided:
                lessons[lesson.id] = lesson
                by_lesson[lesson.id][entry.sample_id] = entry
            if lesson and mistake and mistake.can_be_told and lesson.mistake == Lesson.Kind.UNNAMED:
                lesson.mistake = _kind_of(mistake)
                named.add(lesson.id)
    for lesson_id, alike in by_lesson.items():
        add_sightings(lessons[lesson_id], [entry.sighting for entry in alike.values()])
        _vouch(lessons[lesson_id], list(alike.values()))
    if named:
        Lesson.objects.filter(pk__in=named).update(mistake=Lesson.Kind.MISUSE)
    confirm(each for pk, each in lessons.items() if each.captured and (pk in named or is_due(each, len(by_lesson[pk]))))
    return list(lessons.values())


def _vouch(lesson: Lesson, entries: Sequence[Entry]) -> None:
    """Let a lesson that waits be told, if the agent itself has now written it."""
    if lesson.held:
        lesson.held = all(entry.held or (entry.captured and not lesson.captured) for entry in entries)
    if lesson.captured and not lesson.mistake:
        written = {entry.outcome.lesson for entry in entries if not (entry.captured or entry.held)}
        if lesson.text in written:
            lesson.settle()
            lesson.save(update_fields=Lesson.SETTLED_FIELDS)

"""Counting the outcomes that are being recorded toward their lessons, and storing their mistakes."""

from collections import defaultdict
from collections.abc import Sequence

from reliability.lessons.captured_text import captured_key, mistake_key
from reliability.lessons.confirming import confirm, is_due, wording_of
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import add_sightings, group_key, lessons_by_key, wording_key
from reliability.models import Lesson, Mistake, Wording, session_of
from reliability.recording.entries import Entry
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.shapes import shape_of
from selfmodel_common.sql.statements import run_together
from selfmodel_common.sql.storing import insert_instances

# An entry's own lesson or one of its mistakes: the entry, the mistake, and three keys to look for in turn. They lead
# from its exact text, from its shape if it is captured, and from its whole group. A plain tuple is quickest to make.
_Report = tuple[Entry, rules.Mistake | None, str, str, str]


def attach_lessons(entries: Sequence[Entry]) -> None:
    """Give each entry the lessons of its own text and of its mistakes, creating any that are new."""
    by_domain: dict[int, list[_Report]] = defaultdict(list)
    for entry in entries:
        for reported in entry.outcome.mistakes:
            key = mistake_key(mistake := reported.as_tuple())
            by_domain[entry.domain.id].append((entry, mistake, key, key, key))
        if text := entry.outcome.lesson:
            exact, whole = wording_key(entry.outcome.success, text), group_key(entry.outcome.success, shape_key(text))
            key = _captured_key(entry) if entry.captured else exact
            by_domain[entry.domain.id].append((entry, None, exact, key, whole))
    stored = {pk: lessons_by_key(pk, {key for each in own for key in each[2:]}) for pk, own in by_domain.items()}
    run_together(*stored.values())
    new: list[tuple[str, Lesson]] = []
    for domain_id, reports in by_domain.items():
        lessons = stored[domain_id].result
        for entry, own, exact, key, whole in reports:
            if not (lesson := lessons.get(exact) or lessons.get(key) or lessons.get(whole)):
                lesson = lessons[key] = _new_lesson(entry, own, key, captured=bool(own) or key != exact)
                new.append((key, lesson))
            if own:
                entry.mistakes += ((own, lesson),)
            else:
                entry.lesson = lesson
    insert_instances([lesson for _, lesson in new])
    insert_instances([Wording(domain_id=lesson.domain_id, key=key, lesson_id=lesson.pk) for key, lesson in new])


def _captured_key(entry: Entry) -> str:
    """Return the key of the group that the entry's captured text belongs to."""
    outcome = entry.outcome
    if entry.held:  # An eval tool's text waits for approval however many sessions report it.
        return wording_key(outcome.success, outcome.lesson)
    # A failure that only repeats one of its mistakes is that mistake, so that one decision covers both.
    for mistake in (each.as_tuple() for each in outcome.mistakes if not outcome.success):
        if shape_of(outcome.lesson) in (shape_of(mistake.text), shape_of(_with_rule(mistake))):
            return mistake_key(mistake)
    return captured_key(outcome.success, outcome.lesson)


def _with_rule(mistake: rules.Mistake) -> str:
    return wording_of(rules.Mistake(mistake.text, mistake.rule))


def _new_lesson(entry: Entry, mistake: rules.Mistake | None, key: str, *, captured: bool) -> Lesson:
    lesson = Lesson(domain_id=entry.domain.id, held=entry.held, captured=captured, unconfirmed=captured, shape=0)
    if mistake:
        lesson.success, lesson.text, lesson.mistake = False, wording_of(mistake), _kind_of(mistake)
        # Two rules may differ only in a number, which a shape leaves out.
        lesson.shape = int(key[:15], 16) if mistake.rule else shape_key(mistake.text)
    else:
        lesson.success, lesson.text = entry.outcome.success, entry.outcome.lesson
        lesson.shape = shape_key(lesson.text)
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
    by_lesson: dict[int, list[Entry]] = defaultdict(list)
    lessons: dict[int, Lesson] = {}
    for entry in entries:
        for lesson in () if entry.voided else entry.lessons:
            lessons[lesson.id] = lesson
            by_lesson[lesson.id].append(entry)
    due = []
    for lesson_id, alike in by_lesson.items():
        lesson = lessons[lesson_id]
        add_sightings(lesson, [entry.sighting for entry in alike])
        vouch(lesson, alike)
        if lesson.captured and (_name(lesson, alike) or is_due(lesson, len(alike))):
            due.append(lesson)
    confirm(due)
    return list(lessons.values())


def _name(lesson: Lesson, entries: Sequence[Entry]) -> bool:
    """Make an unnamed mistake a misused command if one of the entries has its command, and return whether one has."""
    mistakes = (mistake for entry in entries for mistake, own in entry.mistakes if own == lesson)
    if is_named := lesson.mistake == Lesson.Kind.UNNAMED and any(mistake.failed for mistake in mistakes):
        lesson.mistake = Lesson.Kind.MISUSE
    return is_named


def vouch(lesson: Lesson, entries: Sequence[Entry]) -> None:
    """Let a lesson that waits be told, if the agent itself has now written it."""
    if lesson.held:
        lesson.held = all(entry.held or (entry.captured and not lesson.captured) for entry in entries)
    if lesson.captured and not lesson.mistake:
        written = {entry.outcome.lesson for entry in entries if not (entry.captured or entry.held)}
        if lesson.text in written:
            lesson.settle()
            lesson.save(update_fields=Lesson.SETTLED_FIELDS)

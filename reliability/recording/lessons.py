"""Counting the outcomes that are being recorded toward their lessons, and storing their mistakes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reliability.lessons.captured_text import captured_key, mistake_key
from reliability.lessons.confirming import confirm, is_due, wording_of
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import add_sightings, group_key, lessons_by_key, wording_key
from reliability.models import Lesson, Mistake, Wording, session_of
from reliability.recording.entries import Entry
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.shapes import shape_of
from selfmodel_common.slow_work import computed
from selfmodel_common.sql.statements import run_together
from selfmodel_common.sql.storing import insert_instances

# A lesson's text with its result, whether it is captured, whether it is held, and the mistakes that it may repeat.
# A plain tuple is quickest to make.
_Said = tuple[str, bool, bool, bool, tuple[rules.Mistake, ...]]


class _Keys(NamedTuple):
    """The three keys to look for in turn, and what a new lesson gets if none is found."""

    exact: str
    of_shape: str  # This is `exact` again, unless the text is captured.
    of_group: str
    text: str
    shape: int


def attach_lessons(entries: Sequence[Entry]) -> None:
    """Give each entry the lessons of its own text and of its mistakes, creating any that are new."""
    reports = list(_reports_in(entries))
    keys_of = computed(_keys, [said for _, said in reports])
    by_domain: dict[int, list[tuple[Entry, _Said | rules.Mistake, _Keys]]] = defaultdict(list)
    for entry, said in reports:
        by_domain[entry.domain.id].append((entry, said, keys_of[said]))
    stored = {
        domain_id: lessons_by_key(domain_id, {key for keys in {each[2] for each in own} for key in keys[:3]})
        for domain_id, own in by_domain.items()
    }
    run_together(*stored.values())
    new: list[tuple[str, Lesson]] = []
    for domain_id, own in by_domain.items():
        lessons = stored[domain_id].result
        for entry, said, keys in own:
            if not (lesson := lessons.get(keys.exact) or lessons.get(keys.of_shape) or lessons.get(keys.of_group)):
                lesson = lessons[keys.of_shape] = _new_lesson(entry, said, keys)
                new.append((keys.of_shape, lesson))
            if isinstance(said, rules.Mistake):
                entry.mistakes += ((said, lesson),)
            else:
                entry.lesson = lesson
    insert_instances([lesson for _, lesson in new])
    insert_instances([Wording(domain_id=lesson.domain_id, key=key, lesson_id=lesson.pk) for key, lesson in new])


def _reports_in(entries: Sequence[Entry]) -> Iterator[tuple[Entry, _Said | rules.Mistake]]:
    for entry in entries:
        outcome = entry.outcome
        mistakes = tuple([each.as_tuple() for each in outcome.mistakes]) if outcome.mistakes else ()
        for mistake in mistakes:
            yield entry, mistake
        if text := outcome.lesson:
            is_held = entry.captured and entry.held
            yield entry, (text, outcome.success, entry.captured, is_held, mistakes if entry.captured else ())


def _keys(said: _Said | rules.Mistake) -> _Keys:
    if isinstance(said, rules.Mistake):
        key = mistake_key(said)
        # Two rules may differ only in a number, which a shape leaves out.
        return _Keys(key, key, key, wording_of(said), int(key[:15], 16) if said.rule else shape_key(said.text))
    text, success, is_captured, is_held, mistakes = said
    exact, shape = wording_key(success, text), shape_key(text)
    # An eval tool's text waits for approval however many sessions report it.
    of_shape = _captured_key(success, text, mistakes) if is_captured and not is_held else exact
    return _Keys(exact, of_shape, group_key(success, shape), text, shape)


def _captured_key(success: bool, text: str, mistakes: Sequence[rules.Mistake]) -> str:
    """Return the key of the group that a captured text belongs to."""
    # A failure that only repeats one of its mistakes is that mistake, so that one decision covers both.
    for mistake in () if success else mistakes:
        if shape_of(text) in (shape_of(mistake.text), shape_of(_with_rule(mistake))):
            return mistake_key(mistake)
    return captured_key(success, text)


def _with_rule(mistake: rules.Mistake) -> str:
    return wording_of(rules.Mistake(mistake.text, mistake.rule))


def _new_lesson(entry: Entry, said: _Said | rules.Mistake, keys: _Keys) -> Lesson:
    lesson = Lesson(domain_id=entry.domain.id, held=entry.held, text=keys.text, shape=keys.shape)
    if isinstance(said, rules.Mistake):
        lesson.success, lesson.captured, lesson.mistake = False, True, _kind_of(said)
    else:
        lesson.success, lesson.captured = entry.outcome.success, keys.of_shape != keys.exact
    lesson.unconfirmed = lesson.captured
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

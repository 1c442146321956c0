"""Wording a captured lesson from its samples, and confirming it once three sessions have reported it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Case, QuerySet, When

from reliability.models import Lesson, Mistake, Sample, session_of
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS, EXAMPLES, common_text, safe_to_tell
from selfmodel_common.shared.text import shorten
from selfmodel_common.slow_work import computed
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import run_together
from selfmodel_common.sql.storing import update_instances

Example = tuple[str, rules.Mistake]  # A session, and what it reported.

MISTAKE_FIELDS = ("text", "rule", "failed", "worked")
_LONGEST = 2000


class _Source(NamedTuple):
    """The queries for a lesson's counted reports. A row holds the session, the sample's id and the texts."""

    latest: CompiledQuery
    sessionless: CompiledQuery
    next_session: CompiledQuery

    @classmethod
    def of(cls, rows: QuerySet[Any], session: str, sample: str, *texts: Any) -> "_Source":
        def counted() -> QuerySet[Any, Any]:
            return rows.filter(lesson=Param("lesson_id"), voided=False).values_list(session, sample, *texts)

        return cls(
            CompiledQuery(lambda: counted().order_by("-occurred_at", f"-{sample}")[:EXAMPLES]),
            CompiledQuery(lambda: counted().filter(**{session: ""})[:ENOUGH_SESSIONS]),
            CompiledQuery(lambda: counted().filter(**{f"{session}__gt": Param("after")}).order_by(session)[:1]),
        )


_MISTAKES = _Source.of(Mistake.objects.all(), "session", "sample_id", *MISTAKE_FIELDS)
_OWN_TEXT = Case(When(success=True, then="strategy"), default="failure_pattern")
_SAMPLES = _Source.of(Sample.objects.filter(captured=True), "session_id", "id", _OWN_TEXT)

told_form = lru_cache(maxsize=512)(rules.told_form)  # The same examples come up before every prompt.


def wording_of(mistake: rules.Mistake) -> str:
    """Return a mistake as the text of a lesson, which is all that a reviewer approves or rewords."""
    return shorten(mistake.name + mistake.advice if mistake.name else mistake.advice.lstrip(". "), _LONGEST)


def _examples_of(lessons: Sequence[Lesson]) -> list[tuple[Example, ...]]:
    """Return each lesson's latest reports, newest first. They include three sessions if the lesson has that many."""
    sources = {lesson: _MISTAKES if lesson.mistake else _SAMPLES for lesson in lessons}
    latest = {lesson: source.latest.statement(list, lesson_id=lesson.pk) for lesson, source in sources.items()}
    run_together(*latest.values())
    return [_with_other_sessions(lesson, sources[lesson], latest[lesson].result) for lesson in lessons]


def _with_other_sessions(lesson: Lesson, source: _Source, rows: list[Sequence[Any]]) -> tuple[Example, ...]:
    if len(rows) == EXAMPLES and len({session_of(*row[:2]) for row in rows}) < ENOUGH_SESSIONS:
        # One long session hides the others. Seek each in the index, since a session may have any number of reports.
        rows += source.sessionless(lesson_id=lesson.pk)
        after = ""
        for _ in range(ENOUGH_SESSIONS):
            if found := source.next_session(lesson_id=lesson.pk, after=after):
                rows, after = [*rows, *found], found[0][0]
    return tuple((session_of(session, pk), rules.Mistake(*texts)) for session, pk, *texts in rows)


def is_due(lesson: Lesson, added: int) -> bool:
    """Return whether new reports could confirm the lesson, or are enough to word it again."""
    may_confirm = lesson.unconfirmed and lesson.mistake != Lesson.Kind.UNNAMED
    has_new_examples = lesson.count <= EXAMPLES or lesson.count % EXAMPLES < added
    return lesson.count >= ENOUGH_SESSIONS and (may_confirm or has_new_examples)


def confirm(lessons: Iterable[Lesson]) -> None:
    """Bring the text and `unconfirmed` of each captured lesson up to date with its samples, and save them."""
    captured = [lesson for lesson in lessons if lesson.captured]
    pairs = zip(captured, _examples_of(captured), strict=True)
    evidence = [(bool(lesson.mistake), _numbered(examples)) for lesson, examples in pairs]
    in_common = computed(_in_common, evidence)
    for lesson, (is_mistake, examples) in zip(captured, evidence, strict=True):
        common = in_common[is_mistake, examples]
        # What a trial tries, or has kept, must stay as it was tried.
        is_fixed = not lesson.unconfirmed and (lesson.kept or lesson.is_on_trial)
        if examples and not is_fixed:
            lesson.text = common or wording_of(examples[-1][1])
        lesson.unconfirmed = not common or lesson.mistake == Lesson.Kind.UNNAMED
    update_instances(captured, ["text", "unconfirmed", "mistake"])


def _numbered(examples: Sequence[Example]) -> tuple[Example, ...]:
    """Number the sessions. One that is named after its sample's id gets another name when a write is run again."""
    numbers: dict[str, str] = {}
    return tuple((numbers.setdefault(session, str(len(numbers))), each) for session, each in examples)


def _in_common(evidence: tuple[bool, tuple[Example, ...]]) -> str:
    is_mistake, examples = evidence
    if len({session for session, _ in examples}) < ENOUGH_SESSIONS:
        return ""
    if is_mistake:
        return wording_of(told_form(examples))
    return common_text((session, safe_to_tell(each.text)) for session, each in examples)

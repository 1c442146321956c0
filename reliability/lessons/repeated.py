"""The mistakes that repeat in a project, found at a cost that does not grow with the history."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from reliability.domains.samples import between, newest_first, oldest_first
from reliability.lessons.confirming import MISTAKE_FIELDS, Example, told_form
from reliability.lessons.selection import GROUP, IN_A_PROJECT, never_empty, tellable
from reliability.models import Domain, Lesson, Mistake, Sample, session_of
from selfmodel_common.shared import mistakes as rules
from selfmodel_common.shared.markdown import line_start
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS, EXAMPLES, MOST_TOLD, RECENT_SESSIONS
from selfmodel_common.shared.text import counted
from selfmodel_common.sql.compiled import CompiledQuery, Param

MOST_SAMPLES = 10_000  # A project's sessions are looked for among no more than this many of its latest samples.
MOST_PROJECTS = 10  # A call that names no project is told the mistakes of this many projects, the latest at work.
_PAGES = ((0, 300), (300, 800), (800, 1600), (1600, 3000), (3000, 6000), (6000, MOST_SAMPLES))
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

# By lesson id: for each recent session that made the mistake, newest first, the id of its latest such mistake.
Recent = dict[int, list[int]]


class Repeated(NamedTuple):
    lesson_id: int
    group: int  # As `GROUP` gives it.
    settled_text: str  # The text that a person has approved or written, if any.
    mistake_ids: Sequence[int]  # One for each session.


class _History:
    """The queries for the latest samples of a project. `among` is the samples, in one index, that are searched."""

    def __init__(self, among: Q) -> None:
        def searched() -> QuerySet[Sample]:
            return newest_first(Sample.objects.filter(among, agent=Param("agent_id")))

        def page(start: int, end: int) -> QuerySet[Sample, Any]:
            samples = between(searched(), (Param("at"), Param("id")), None)
            return samples.filter(project=Param("project"), voided=False).values_list("session_id", "id")[start:end]

        self.latest = CompiledQuery(lambda: searched().values_list("occurred_at")[:1])
        self.earliest = CompiledQuery(
            lambda: searched().values_list("occurred_at", "id")[MOST_SAMPLES - 1 : MOST_SAMPLES]
        )
        self.pages = [(CompiledQuery(partial(page, start, end)), end - start) for start, end in _PAGES]


_OF_A_PROJECT = _History(IN_A_PROJECT & Q(project=Param("project"), voided=False))
_OF_NO_PROJECT = _History(Q())  # These have no index of their own, since it would slow every plain write.


def _mistakes() -> QuerySet[Mistake]:
    return Mistake.objects.filter(agent=Param("agent_id"), voided=False)


_next_project = CompiledQuery(
    lambda: _mistakes().filter(project__gt=Param("after")).order_by("project").values_list("project")[:1]
)
# Without an order, PostgreSQL may read the table from its start, in the hope of an early match.
_any_mistake = CompiledQuery(
    lambda: _mistakes().filter(project=Param("project")).order_by("session").values_list("id")[:1]
)
_in_sessions = CompiledQuery(
    lambda: (
        _mistakes()
        .filter(project=Param("project"), session__in=Param("sessions"), occurred_at__gte=Param("since"))
        .values_list("session", "lesson")
        .annotate(Max("id"))
    )
)
_since = CompiledQuery(
    lambda: (
        oldest_first(_mistakes().filter(project=Param("project")), (Param("at"), Param("after")), "sample_id")
        .filter(Exists(Lesson.objects.filter(pk=OuterRef("lesson"), unconfirmed=False)))
        .exclude(lesson__in=Param("except_for"))
        .values_list("lesson", "session")
        .annotate(latest=Max("id"))
        .alias(at=Max("occurred_at"))
        .order_by("-at", "-latest")
    )
)
_told = CompiledQuery(
    lambda: (
        Lesson.objects.told()
        .filter(pk__in=Param("ids"), domain__in=Domain.objects.filter(agent=Param("agent_id")).active())
        .order_by("first_seen", "first_arrival", "id")  # This breaks ties alike wherever the history is imported.
        .values_list("id", GROUP, "captured", "text")
    )
)
_examples = CompiledQuery(
    lambda: Mistake.objects.filter(pk__in=Param("ids")).values_list("id", "session", *MISTAKE_FIELDS)
)


def recent_mistakes(agent_id: int, project: str) -> Recent:
    """Return the mistakes of the project's last 100 sessions. The samples with no project are the project ""."""
    scope: dict[str, Any] = {"agent_id": agent_id, "project": project}
    if not _any_mistake(**scope):
        return {}
    history = _history_of(project)
    [(since, since_id)] = history.earliest(**scope) or [(_LONG_AGO, 0)]
    sessions = _latest_sessions(history, at=since, id=since_id, **scope)
    places = {session: place for place, session in enumerate(sessions)}
    recent: Recent = defaultdict(list)
    rows = _in_sessions(sessions=set(places), since=since, **scope)
    for _, lesson_id, mistake_id in sorted(rows, key=lambda row: places[row[0]]):
        recent[lesson_id].append(mistake_id)
    return recent


def _earlier_mistakes(agent_id: int, project: str, except_for: Collection[int]) -> Recent:
    """Return the mistakes of all the project's samples that are searched, however many sessions those span."""
    scope: dict[str, Any] = {"agent_id": agent_id, "project": project}
    earlier: Recent = defaultdict(list)
    if _any_mistake(**scope):
        [(at, sample_id)] = _history_of(project).earliest(**scope) or [(_LONG_AGO, 0)]
        for lesson_id, _, mistake_id in _since(at=at, after=sample_id - 1, except_for=never_empty(except_for), **scope):
            earlier[lesson_id].append(mistake_id)
    return earlier


def _history_of(project: str) -> _History:
    return _OF_A_PROJECT if project else _OF_NO_PROJECT


def _latest_sessions(history: _History, **scope: object) -> list[str]:
    sessions: dict[str, None] = {}
    for page, size in history.pages:
        rows = page(**scope)
        sessions |= dict.fromkeys([session or session_of(session, pk) for session, pk in rows])
        if len(sessions) >= RECENT_SESSIONS or len(rows) < size:
            break
    return list(sessions)[:RECENT_SESSIONS]


def projects_with_mistakes(agent_id: int) -> list[str]:
    """Return the keys of the agent's projects that have a counted mistake, with one index seek for each."""
    projects = [""]
    while found := _next_project(agent_id=agent_id, after=projects[-1]):
        projects.append(found[0][0])
    return projects[1:]


def latest_projects(agent_id: int) -> list[str]:
    """Return the keys of the ten projects with mistakes that were last at work."""
    projects = projects_with_mistakes(agent_id)
    if len(projects) > MOST_PROJECTS:
        projects.sort(key=lambda each: list(_OF_A_PROJECT.latest(agent_id=agent_id, project=each)), reverse=True)
    return projects[:MOST_PROJECTS]


def repeated_mistakes(agent_id: int, project: str, hidden: Collection[int] = ()) -> list[Repeated]:
    """Return the mistakes to tell a call, commonest first. Each project that the call covers has its own sessions."""
    return commonest_told(agent_id, [*([project] if project else latest_projects(agent_id)), ""], hidden)


def commonest_told(
    agent_id: int,
    projects: Collection[str],
    hidden: Collection[int] = (),
    recent: Callable[[int, str], Recent] = recent_mistakes,
) -> list[Repeated]:
    """Return the ten commonest mistakes that repeat in any of the projects, and that an agent may read.

    Spare places go to those that repeated earlier. A mistake may have stopped only because it is told.
    """
    told = _commonest(agent_id, (recent(agent_id, each) for each in projects), hidden)
    if len(told) < MOST_TOLD:
        others = {each.lesson_id for each in told}
        told += _commonest(agent_id, (_earlier_mistakes(agent_id, each, others) for each in projects), hidden)
    return told[:MOST_TOLD]


def _commonest(agent_id: int, of_projects: Iterable[Recent], hidden: Collection[int]) -> list[Repeated]:
    repeating: Recent = defaultdict(list)
    for recent in of_projects:
        for lesson_id, mistake_ids in recent.items():
            if len(mistake_ids) >= ENOUGH_SESSIONS:
                repeating[lesson_id] += mistake_ids
    told = [
        Repeated(pk, group, "" if captured else text, repeating[pk])
        for pk, group, captured, text in _told(agent_id=agent_id, ids=set(repeating))
        if group not in hidden
    ]
    return sorted(told, key=lambda each: -len(each.mistake_ids))


def examples_by_id(ids: Iterable[int]) -> dict[int, Example]:
    return {pk: (session, rules.Mistake(*texts)) for pk, session, *texts in _examples(ids=set(ids))}


def lines_for(mistakes: Sequence[Repeated]) -> list[str]:
    """Return the block's line for each mistake. It is worded from those sessions alone, so from no other project's."""
    found = examples_by_id(pk for each in mistakes if not each.settled_text for pk in each.mistake_ids[:EXAMPLES])
    lines = []
    for _, _, text, ids in mistakes:
        if text:
            lines.append(f"{line_start(tellable(text))} ({counted(len(ids), 'session')})")
        elif examples := tuple(found[pk] for pk in ids[:EXAMPLES] if pk in found):  # They may just have been deleted.
            lines.append(_told_line(told_form(examples), len(ids)))
    return lines


_told_line = lru_cache(maxsize=512)(rules.told_line)

"""The mistakes that a project's trial keeps from a call: from half of its sessions, or from all once they have hurt."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from reliability.lessons.selection import GROUP, gets_lessons
from reliability.models import Domain, Lesson, Mistake, Trial, project_key
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import Statement


class InForce(NamedTuple):
    trial_id: int
    project: str  # As `project_key` gives it.
    has_hurt: bool


def _told_mistakes() -> QuerySet[Lesson]:
    domains = Domain.objects.filter(agent=Param("agent_id"))
    return Lesson.objects.filter(domain__in=domains, unconfirmed=False).exclude(mistake=RawSQL("''", []))


_in_force = CompiledQuery(
    lambda: Trial.objects.filter(agent=Param("agent_id"), in_force=True).values_list("id", "project", "state")
)
_all = CompiledQuery(lambda: _told_mistakes().values_list("id", GROUP))
_seen_in = CompiledQuery(
    lambda: (
        _told_mistakes()
        .filter(Exists(Mistake.objects.filter(lesson=OuterRef("pk"), project__in=Param("projects"), voided=False)))
        .values_list("id", GROUP)
    )
)


def trials_in_force(agent_id: int) -> Statement[list[InForce]]:
    return _in_force.statement(
        lambda rows: [InForce(pk, project_key(name), state == Trial.State.HURTS) for pk, name, state in rows],
        agent_id=agent_id,
    )


def withholding_trials(trials: Iterable[InForce], session_id: str, project: str) -> frozenset[InForce]:
    """Return the trials that keep mistakes from a call. A call that names no project may be at work in any."""
    return frozenset(
        each
        for each in trials
        if project in ("", each.project)
        and (each.has_hurt or (session_id and not gets_lessons(each.trial_id, session_id)))
    )


def withheld_mistakes(agent_id: int, trials: frozenset[InForce], project: str) -> dict[int, int]:
    """Return the `GROUP` of each mistake that these trials keep from a call, by its lesson's id."""
    if any(each.project == project for each in trials):
        rows = _all(agent_id=agent_id)
    else:
        # A project is told the mistakes that were seen with no project too, so they are part of what it tries.
        projects = {each.project for each in trials} | {"" for each in trials if not each.has_hurt}
        rows = _seen_in(agent_id=agent_id, projects=projects)
    return {row[0]: row[1] for row in rows}


def hurt_projects(agent_id: int) -> set[str]:
    return {each.project for each in trials_in_force(agent_id).result if each.has_hurt}


def withheld_from(agent_id: int, project: str, session_id: str = "") -> dict[int, int]:
    """Return `withheld_mistakes` for one call."""
    trials = withholding_trials(trials_in_force(agent_id).result, session_id, project)
    return withheld_mistakes(agent_id, trials, project)

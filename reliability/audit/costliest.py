"""Groups of mistakes in plain values, which the pages show, a finished review stores and the digest sends."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from reliability.audit.sections import NOBODY, Period, Scope
from reliability.lessons.confirming import wording_of
from reliability.lessons.mistakes import MistakeGroup, counted_mistakes, described, group_totals
from reliability.models import Domain
from selfmodel_common.shared.mistakes import Mistake
from selfmodel_common.shared.text import counted, shorten

COSTLIEST = 5


def samples_url(
    group: MistakeGroup, project: str = "", start: datetime | None = None, end: datetime | None = None
) -> str:
    query = {"project": project, "first": start and start.isoformat(), "last": end and end.isoformat()}
    given = {"lesson": group.lesson.pk, "state": "counted"} | {name: value for name, value in query.items() if value}
    return f"{group.domain.get_absolute_url()}?{urlencode(given)}#samples"


def mistake_row(
    group: MistakeGroup, project: str = "", start: datetime | None = None, end: datetime | None = None
) -> dict[str, Any]:
    """Describe a group that was counted in this project and between these times."""
    is_in_text = not group.lesson.captured and group.text.startswith(f"{group.rule}: ")
    text = group.text.removeprefix(f"{group.rule}: ") if is_in_text else group.text
    return {
        "rule": group.rule,
        "text": text,
        "failed": group.failed,
        "worked": group.worked,
        "wording": wording_of(Mistake(text, group.rule, group.failed, group.worked)),
        "domain": group.domain.name,
        "agent": group.domain.agent.name,
        "projects": group.projects,
        "sessions": group.sessions,
        "calls": group.calls,
        "told": group.told,
        "url": group.url + (f"?{urlencode({'project': project})}" if project else ""),
        "samples_url": samples_url(group, project, start, end),
    }


def costliest_mistakes(period: Period, scope: Scope) -> list[dict[str, Any]]:
    domains = Domain.objects.active()
    if scope.agent_id:
        domains = domains.filter(agent=scope.agent_id)
    if scope.owner:
        domains = domains.filter(owner="" if scope.owner == NOBODY else scope.owner)
    mistakes = counted_mistakes(domains, start=period.start, end=period.end, retired=False)
    groups = described(list(group_totals(mistakes, "costliest")[:COSTLIEST]), mistakes)
    return [mistake_row(group, "", *period) for group in groups]


def mistake_sentence(row: dict[str, Any]) -> str:
    name = shorten(Mistake(row["text"], row["rule"]).name, 160)
    place = ", ".join([row["domain"], *row["projects"][:2], row["agent"]])
    cost = f"{counted(row['calls'], 'tool call')} in " if row["calls"] else ""
    return f"{name} ({place}): {cost}{counted(row['sessions'], 'session')}. {'Told' if row['told'] else 'Not told'}."

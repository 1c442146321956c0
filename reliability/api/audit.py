"""The route that returns the audit of a period."""

from datetime import date, datetime

from django.urls import reverse
from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from inventory.agents.locking import NO_AGENT
from reliability.audit.handover import Handover, State, handover_of
from reliability.audit.rows import row_for
from reliability.audit.sections import SECTIONS, Scope, by_section, movements, period_of
from reliability.scoring.score import published
from selfmodel_common.api import QueryParameters, Reply, replies
from selfmodel_common.errors import InvalidRequest

router = Router(tags=["Reliability"], by_alias=True)

_EARLIEST, _LATEST = date(1900, 1, 1), date(2999, 12, 31)


class AuditQuery(QueryParameters):
    since: date | None = Field(None, ge=_EARLIEST, le=_LATEST, description="By default, the end of the last review")
    until: date | None = Field(None, ge=_EARLIEST, le=_LATEST, description="The last day. By default, now")
    limit: int = Field(20, ge=1, le=100, description="For each section")
    offset: int = Field(0, ge=0, description="For each section")


class AuditVerdict(Reply):
    kind: str
    title: str
    reason: str


class AuditItem(Reply):
    agent: str
    domain: str
    url: str
    owner: str
    then: float | None = Field(description="The score at the start of the period, if it had one")
    now: float
    weak: bool
    silent: bool
    evidence: str
    verdict: AuditVerdict | None
    pattern: str
    pattern_count: int
    pattern_is_earlier: bool
    finding: str
    finding_url: str
    is_over: bool = Field(description="The finding has ended")
    repeats: str = Field(description="How many tasks passed every time, if tasks are tried several times")


class AuditSection(Reply):
    name: str
    title: str
    total: int
    items: list[AuditItem]


class HandoverItem(Reply):
    agent: str
    domain: str
    url: str
    state: State
    samples: int
    successes: int
    summary: str


class AuditHandover(Reply):
    total: int
    items: list[HandoverItem]


class Audit(Reply):
    start: datetime
    end: datetime
    sections: list[AuditSection]
    handover: AuditHandover


@router.get("/audit", response=replies(Audit), url_name="audit")
def read_the_audit(request: ApiRequest, query: Query[AuditQuery]) -> Audit:
    """Return the audit page's sections, each with its weakest domain first."""
    scope = Scope(None if request.auth.agent_id == NO_AGENT else request.auth.agent_id)
    period = period_of(query.since, query.until, scope)
    if period.start >= period.end:
        raise InvalidRequest("The period must start before it ends, and not in the future.", field="since")
    agent_ids = set(request.auth.agents.values_list("id", flat=True))
    found = [each for each in movements(period, scope) if each.domain.agent_id in agent_ids]
    sections, shown = [], slice(query.offset, query.offset + query.limit)
    for name, members in by_section(found, period).items():
        items = [_item(row_for(each, period)) for each in members[shown]]
        sections.append(AuditSection(name=name, title=SECTIONS[name], total=len(members), items=items))
    handover = _handover(handover_of(found, period, scope, shown=shown))
    return Audit(start=period.start, end=period.end, sections=sections, handover=handover)


def _handover(handover: Handover) -> AuditHandover:
    items = [
        HandoverItem(**dict(row), url=reverse("domain", args=[row.domain_id]), summary=row.sentence)
        for row in handover.rows
    ]
    return AuditHandover(total=handover.total, items=items)


def _item(row: dict[str, object]) -> AuditItem:
    item = AuditItem.model_validate(row | {"url": reverse("domain", args=[row["domain_id"]])})
    item.then, item.now = item.then and published(item.then), published(item.now)
    return item

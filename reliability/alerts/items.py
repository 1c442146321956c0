"""An alert as the API and webhooks give it."""

from datetime import datetime

from pydantic import Field

from reliability.channels import site_url
from reliability.models import Alert
from selfmodel_common.api import Reply


class AlertItem(Reply):
    id: int
    kind: str = Field(description="weak, finding or regression")
    agent: str
    domain: str
    summary: str
    owner: str | None
    url: str
    opened_at: datetime
    closed_at: datetime | None
    ending: str | None = Field(description="Why it closed")
    snoozed_until: datetime | None


def as_item(alert: Alert) -> AlertItem:
    return AlertItem(
        id=alert.pk,
        kind=alert.kind,
        agent=alert.domain.agent.name,
        domain=alert.domain.name,
        summary=alert.summary,
        owner=alert.domain.owner or None,
        url=site_url(alert.get_absolute_url()),
        opened_at=alert.opened_at,
        closed_at=alert.closed_at,
        ending=alert.ending or None,
        snoozed_until=alert.snoozed_until if alert.is_snoozed else None,
    )

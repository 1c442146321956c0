"""The route that lists alerts."""

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from reliability.alerts.notifications import AlertItem, as_item
from reliability.models import Alert
from selfmodel_common.api import Reply, replies
from selfmodel_common.pagination import PageQuery, page_by_id

router = Router(tags=["Reliability"], by_alias=True)


class AlertQuery(PageQuery):
    open: bool | None = Field(None, description="Only the open ones, or only the closed")


class AlertPage(Reply):
    items: list[AlertItem]
    next: str | None


@router.get("/alerts", response=replies(AlertPage), url_name="alerts")
def list_alerts(request: ApiRequest, query: Query[AlertQuery]) -> AlertPage:
    """List the alerts, newest first."""
    alerts = Alert.objects.filter(domain__agent__in=request.auth.agents).select_related("domain__agent")
    if query.open is not None:
        alerts = alerts.filter(closed_at__isnull=query.open)
    shown, cursor = page_by_id(alerts, query)
    return AlertPage(items=list(map(as_item, shown)), next=cursor)

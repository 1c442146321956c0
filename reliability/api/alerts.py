from ninja import Query, Router
from pydantic import Field

from inventory.agents import ApiRequest
from reliability.alerts import AlertItem, as_item
from reliability.models import Alert
from selfmodel_common.api import QueryParameters, Reply, replies

router = Router(tags=["Reliability"], by_alias=True)


class AlertQuery(QueryParameters):
    open: bool | None = Field(None, description="Only the open ones, or only the closed")
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The `next` of the page before")


class AlertPage(Reply):
    items: list[AlertItem]
    next: str | None


@router.get("/alerts", response=replies(AlertPage), url_name="alerts")
def list_alerts(request: ApiRequest, query: Query[AlertQuery]) -> AlertPage:
    """Newest first."""
    alerts = Alert.objects.filter(domain__agent__in=request.auth.agents).select_related("domain__agent")
    if query.open is not None:
        alerts = alerts.filter(closed_at__isnull=query.open)
    if query.cursor:
        alerts = alerts.filter(pk__lt=int(query.cursor))
    found = list(alerts.order_by("-id")[: query.limit + 1])
    shown = found[: query.limit]
    return AlertPage(items=list(map(as_item, shown)), next=str(shown[-1].pk) if len(found) > len(shown) else None)

"""The API routes for surveys, inventories and gaps."""

from django.http import HttpResponse
from ninja import Query, Router

from inventory.agents.callers import ApiRequest
from inventory.gaps.reporting import gaps_named, report_gap, resolve_gap
from inventory.hosts import get_host
from inventory.schemas import (
    GapReceipt,
    InventoryReply,
    ReportedGap,
    Resolution,
    ResolutionReceipt,
    SurveyReceipt,
    SurveyReport,
)
from inventory.surveys.in_force import HostState, host_state
from inventory.surveys.reading import describe_inventory, inventory_markdown
from inventory.surveys.recording import record_survey
from selfmodel_common.api import PLAIN_TEXT_REPLY, Name, OptionalName, QueryParameters, plain_text, replies

router = Router(tags=["Inventory"], by_alias=True)


class Asker(QueryParameters):
    host: Name
    session_id: OptionalName = ""

    def state(self, request: ApiRequest) -> HostState:
        return host_state(get_host(request.auth.agent_id, self.host), self.session_id)


class Search(Asker):
    q: OptionalName = ""


@router.post("/inventory/snapshots", response=replies(SurveyReceipt), exclude_none=True)
def record_a_survey(request: ApiRequest, body: SurveyReport) -> SurveyReceipt:
    """A survey that changes nothing returns the old snapshot and moves `lastUpdated`."""
    return record_survey(agent_id=request.auth.agent_id, report=body)


@router.get("/inventory", response=replies(InventoryReply))
def read_the_inventory(request: ApiRequest, query: Query[Search]) -> InventoryReply:
    """`q` keeps only the items whose name and description contain every word of the query."""
    return describe_inventory(query.state(request), query.q)


@router.get("/inventory.md", response=replies(None), openapi_extra=PLAIN_TEXT_REPLY)
def read_the_inventory_as_text(request: ApiRequest, query: Query[Asker]) -> HttpResponse:
    return plain_text(inventory_markdown(query.state(request)))


@router.post("/inventory/gaps", response=replies(GapReceipt))
def report_a_gap(request: ApiRequest, body: ReportedGap) -> GapReceipt:
    gap, duplicate = report_gap(agent_id=request.auth.agent_id, report=body, reporter=request.auth.name)
    return GapReceipt(
        gap_id=gap.pk,
        duplicate=duplicate,
        open=gap.state == "open",
        **gap.tasks[0]._asdict(),
        count=gap.count,
        capability=gap.capability or None,
    )


@router.post("/inventory/gaps/resolve", response=replies(ResolutionReceipt))
def resolve_a_gap(request: ApiRequest, body: Resolution) -> ResolutionReceipt:
    gaps = gaps_named(get_host(request.auth.agent_id, body.host), body.what)
    resolved = [resolve_gap(gap=gap, by=request.auth.name) for gap in gaps]
    return ResolutionReceipt(resolved=any(resolved))

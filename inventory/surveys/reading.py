"""A host's current inventory, as data and as `capabilities.md`."""

from django.utils import timezone

from inventory.capabilities import SECTIONS, Capability
from inventory.models import Gap, Host, inventory_of
from inventory.schemas import Change, InventoryReply, OpenGap, SurveyItem
from inventory.surveys.capabilities_file import capabilities_md
from inventory.surveys.in_force import HostState
from selfmodel_common.text import fold


def open_gaps(host: Host) -> list[Gap]:
    return list(host.gaps.open().order_by("id"))


def search(state: HostState, query: str = "") -> list[Capability]:
    """The capabilities whose name and description hold every word of the query."""
    words = fold(query).split()
    listed = sorted(inventory_of(state.snapshot_id).values(), key=lambda each: fold(each.name))
    return [each for each in listed if all(w in fold(f"{each.name} {each.description} {each.produces}") for w in words)]


def describe_inventory(state: HostState, query: str = "") -> InventoryReply:
    found, survey = search(state, query), state.survey
    sections = {
        section: [SurveyItem.model_construct(**each._asdict()) for each in found if each.kind == kind]
        for section, kind in SECTIONS.items()
    }
    return InventoryReply(
        host=state.host.name,
        last_updated=survey.last_at if survey else None,
        session_id=survey.session_id or None if survey else None,
        stale=bool(state.stale_reasons),
        stale_reasons=state.stale_reasons,
        last_change=Change(**survey.snapshot.change) if survey else Change(),
        gaps=[
            OpenGap(what=gap.what, why=gap.why, count=gap.count, capability=gap.capability or None)
            for gap in open_gaps(state.host)
        ],
        **sections,
    )


def inventory_markdown(state: HostState) -> str:
    survey = state.survey
    return capabilities_md(
        host=state.host.name,
        last_updated=survey.last_at if survey else None,
        session_id=survey.session_id if survey else "",
        capabilities=search(state),
        gaps=[(gap.what, gap.why, timezone.localtime(gap.last_reported)) for gap in open_gaps(state.host)],
    )

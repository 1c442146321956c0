"""A host's inventory as data and as `capabilities.md`, and the difference between two snapshots."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from django.utils import timezone

from inventory.capabilities import EVERYTHING, SECTIONS, Capability, Difference, compare
from inventory.models import Gap, Snapshot, Survey, inventory_of
from inventory.schemas import Change, GapTask, InventoryReply, OpenGap, SurveyItem
from inventory.surveys.in_force import HostState
from selfmodel_common.shared.markdown import cell, line_start
from selfmodel_common.shared.text import fold, shorten
from selfmodel_common.times import in_site_zone

_HEADINGS = {"skills": "Skills", "tools": "Tools", "nodes": "Nodes", "binaries": "System"}
_DESCRIPTION_LENGTH = 160


def search(state: HostState, query: str = "") -> list[Capability]:
    """Return the capabilities whose name and description contain every word of the query."""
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
        gaps=[_open_gap(gap) for gap in state.gaps.order_by("id")],
        partial=list(state.coverage.partial),
        looked_for=survey.looked_for if survey else None,
        **sections,
    )


def _open_gap(gap: Gap) -> OpenGap:
    tasks = [GapTask(**task._asdict()) for task in gap.tasks]
    return OpenGap(**dict(tasks[0]), tasks=tasks, count=gap.count, capability=gap.capability or None)


@in_site_zone()
def inventory_markdown(state: HostState) -> str:
    survey = state.survey
    return capabilities_md(
        host=state.host.name,
        last_updated=survey.last_at if survey else None,
        session_id=survey.session_id if survey else "",
        capabilities=search(state),
        gaps=[
            (*task, timezone.localtime(gap.last_reported))
            for gap in state.gaps.order_by("id")
            for task in gap.named_tasks
        ],
        partial=state.coverage.partial,
    )


def difference_between(before: Snapshot | None, after: Snapshot) -> Difference:
    difference = compare(inventory_of(before.pk if before else None), inventory_of(after.pk))
    if before is None:
        return difference
    surveys = Survey.objects.order_by("first_at", "id")
    ends = surveys.filter(snapshot=before).last(), surveys.filter(snapshot=after).first()
    return difference.within(*(survey.coverage if survey else EVERYTHING for survey in ends))


def capabilities_md(
    *,
    host: str,
    last_updated: datetime | None,
    session_id: str,
    capabilities: Iterable[Capability],
    gaps: Sequence[tuple[str, str, datetime]],
    partial: Collection[str] = (),
) -> str:
    lines = [
        f"# Capabilities of {host}",
        "",
        f"last_updated: {last_updated.astimezone(UTC).strftime('%Y-%m-%dT%H:%M:%SZ') if last_updated else 'never'}",
        f"session_id: {session_id or 'none'}",
    ]
    listed = sorted(capabilities)
    for section, heading in _HEADINGS.items():
        items = [_item_line(each) for each in listed if each.kind == SECTIONS[section]]
        nothing = "None: standalone mode." if section == "nodes" else "Not known." if section in partial else "None."
        caveat = ["", "There may be others."] if items and section in partial else []
        lines += ["", f"## {heading}", *(items or [nothing]), *caveat]
    gap_lines = [f"- {line_start(cell(what))} | {cell(why)} | {at:%Y-%m-%d}" for what, why, at in gaps]
    return "\n".join([*lines, "", "## Gaps", *(gap_lines or ["None."]), ""])


def _item_line(item: Capability) -> str:
    line = f"- {line_start(item.name)} {item.version}".rstrip()
    if item.description:
        line += f": {shorten(item.description, _DESCRIPTION_LENGTH)}"
    if item.produces:
        line += f" → {shorten(item.produces, _DESCRIPTION_LENGTH)}"
    if not item.available:
        line += f" (UNAVAILABLE{': ' if item.detail else ''}{shorten(item.detail, _DESCRIPTION_LENGTH)})"
    return line

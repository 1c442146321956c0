"""Reporting, resolving and reopening gaps."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from inventory.agents import writing
from inventory.capabilities import capability_key, qualified
from inventory.hosts import see_host
from inventory.models import Gap, GapReport, Host, Snapshot
from inventory.schemas import ReportedGap
from selfmodel_common.errors import Conflict, NotFound
from selfmodel_common.ids import new_id
from selfmodel_common.text import key_of, matching

SURVEY = "a survey"


def automatic_gap(*, host: str, need: str, why: str, occurred_at: datetime | None = None) -> ReportedGap:
    # Built unchecked: the kind's prefix may take a name of the greatest length over the limit.
    return ReportedGap.model_construct(
        host=host, what=qualified(need), why=why, capability=need, automatic=True, occurred_at=occurred_at
    )


def report_gap(*, agent_id: int, report: ReportedGap, reporter: str) -> tuple[Gap, bool]:
    """Append one report. Returns its gap, and whether the report was a duplicate."""
    # A bare "what" is read as a capability too, so that a gap called "ffmpeg" blocks ffmpeg.
    key = capability_key(report.capability or report.what)
    with writing(agent_id):
        if earlier := _earlier_report(agent_id, report, key):
            return earlier.gap, True
        now = timezone.now()
        at = min(report.occurred_at or now, now)
        host = see_host(agent_id=agent_id, name=report.host, at=at)
        return append_reports(host=host, key=key, reports=[report], reporter=reporter, now=now), False


def append_reports(*, host: Host, key: str, reports: Sequence[ReportedGap], reporter: str, now: datetime) -> Gap:
    """Add new reports to one gap, creating it if need be. Call it inside `writing`."""
    times = [min(report.occurred_at or now, now) for report in reports]
    gap = host.gaps.filter(key=key).first() or Gap(host=host, key=key, what=reports[0].what, last_reported=times[0])
    renewal = _last_renewal(gap) if min(times) < now else None
    for report, at in zip(reports, times, strict=True):
        _add_report(gap, report, at)
        if renewal:
            _close_if_renewed_since(gap, at, renewal)
    gap.save()
    GapReport.objects.bulk_create(
        GapReport(
            gap=gap,
            agent_id=host.agent_id,
            external_id=report.id or new_id(),
            what=report.what,
            why=report.why,
            automatic=report.automatic,
            occurred_at=at,
            received_at=now,
            reporter=reporter,
        )
        for report, at in zip(reports, times, strict=True)
    )
    return gap


def _earlier_report(agent_id: int, report: ReportedGap, key: str) -> GapReport | None:
    if not report.id:
        return None
    sent_before = GapReport.objects.filter(agent=agent_id, external_id__in=[report.id, *report.former_ids])
    earlier = sent_before.select_related("gap__host").first()
    if earlier and (earlier.gap.key, earlier.gap.host.key) != (key, key_of(report.host)):
        raise Conflict(f"The id “{report.id}” was already used for another gap.", field="id")
    return earlier


def _add_report(gap: Gap, report: ReportedGap, at: datetime) -> None:
    if not report.automatic:
        gap.last_deliberate = max(at, gap.last_deliberate or at)
    # A deliberate reason outranks a later automatic one, such as "not listed".
    if gap.is_deliberate:
        if not report.automatic and at == gap.last_deliberate:
            gap.why = report.why
    elif at >= gap.last_reported:
        gap.why = report.why
    if report.capability and not gap.capability:
        gap.capability = qualified(report.capability)
    gap.count += 1
    gap.last_reported = max(at, gap.last_reported)


def _last_renewal(gap: Gap) -> Snapshot | None:
    return gap.host.snapshots.filter(items__key=gap.key, items__renewed=True).order_by("taken_at", "id").last()


def _close_if_renewed_since(gap: Gap, at: datetime, renewal: Snapshot) -> None:
    """A report from an old queue may describe what a survey has since seen fixed."""
    reopened = gap.closed_at is None or at > gap.closed_at
    if reopened and renewal.taken_at > at and (renewal.parent_id or not gap.is_deliberate):
        gap.closed_at, gap.closed_by = renewal.taken_at, SURVEY


def close_renewed(snapshot: Snapshot) -> None:
    gaps = snapshot.host.gaps.open().filter(key__in=snapshot.items.filter(renewed=True).values("key"))
    if snapshot.parent_id is None:
        # A first survey disproves an automatic "it is absent", but has no earlier build to show a fixed one against.
        gaps = gaps.filter(pk__in=[gap.pk for gap in gaps if not gap.is_deliberate])
    gaps.update(closed_at=snapshot.taken_at, closed_by=SURVEY)


def gaps_named(host: Host, what: str) -> list[Gap]:
    named = Q(key=capability_key(what)) | matching(what, "what", "reports__what", whole=True)
    if gaps := list(host.gaps.filter(named).distinct()):
        return gaps
    raise NotFound(f"{host.name} has no gap named “{what}”.", field="what")


def resolve_gap(*, gap: Gap, by: str) -> bool:
    """Close the gap. Returns False if it was not open."""
    with writing(gap.host.agent_id):
        return bool(Gap.objects.open().filter(pk=gap.pk).update(closed_at=timezone.now(), closed_by=by))


def reopen_gap(*, gap: Gap, by: str) -> None:
    """Add a report, so that the gap's history says who reopened it. The host's `last_seen` does not move."""
    report = ReportedGap.model_construct(host=gap.host.name, what=gap.what, why=gap.why, capability=gap.capability)
    with writing(gap.host.agent_id):
        if not Gap.objects.open().filter(pk=gap.pk).exists():
            append_reports(host=gap.host, key=gap.key, reports=[report], reporter=by, now=timezone.now())

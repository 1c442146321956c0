"""Reporting, resolving and reopening gaps."""

from datetime import datetime

from django.db.models import Max, Q
from django.utils import timezone

from inventory.capabilities import capability_key, qualified
from inventory.errors import Conflict, NotFound
from inventory.hosts import new_id, see_host
from inventory.locking import writing
from inventory.models import Gap, GapReport, Host, Item, Snapshot
from inventory.schemas import ReportedGap
from inventory.text import key_of, matching

SURVEY = "a survey"


def automatic_gap(*, host: str, need: str, why: str, occurred_at: datetime | None = None) -> ReportedGap:
    # Built unchecked: the kind's prefix may take a name of the greatest length over the limit.
    return ReportedGap.model_construct(
        host=host, what=qualified(need), why=why, capability=need, automatic=True, occurred_at=occurred_at
    )


def report_gap(*, agent_id: int, report: ReportedGap, reporter: str) -> tuple[Gap, bool]:
    """Append one report. Returns its gap, and whether the report was a duplicate."""
    # A bare "what" is read as a capability too, so that a gap called "ffmpeg" bars ffmpeg.
    key = capability_key(report.capability or report.what)
    with writing(agent_id):
        if earlier := _earlier_report(agent_id, report, key):
            return earlier.gap, True
        now = timezone.now()
        at = min(report.occurred_at or now, now)
        host = see_host(agent_id=agent_id, name=report.host, at=at)
        gap = host.gaps.filter(key=key).first() or Gap(host=host, key=key, what=report.what, last_reported=at)
        _add_report(gap, report, at)
        if at < now:
            _close_if_renewed_since(gap, at)
        gap.save()
        gap.reports.create(
            agent_id=agent_id,
            external_id=report.id or new_id(),
            what=report.what,
            why=report.why,
            automatic=report.automatic,
            occurred_at=at,
            received_at=now,
            reporter=reporter,
        )
    return gap, False


def _earlier_report(agent_id: int, report: ReportedGap, key: str) -> GapReport | None:
    if not report.id:
        return None
    earlier = GapReport.objects.filter(agent=agent_id, external_id=report.id).select_related("gap__host").first()
    if earlier and (earlier.gap.key, earlier.gap.host.key) != (key, key_of(report.host)):
        raise Conflict(f"The id “{report.id}” was already used for another gap.", field="id")
    return earlier


def _explained(gap: Gap) -> bool:
    """Whether it has a deliberate report since it last closed."""
    return gap.last_deliberate is not None and (gap.closed_at is None or gap.last_deliberate > gap.closed_at)


def _add_report(gap: Gap, report: ReportedGap, at: datetime) -> None:
    if not report.automatic:
        gap.last_deliberate = max(at, gap.last_deliberate or at)
    # What someone took the trouble to write is worth more than a later "not listed".
    if _explained(gap):
        if not report.automatic and at == gap.last_deliberate:
            gap.why = report.why
    elif at >= gap.last_reported:
        gap.why = report.why
    if report.capability and not gap.capability:
        gap.capability = qualified(report.capability)
    gap.count += 1
    gap.last_reported = max(at, gap.last_reported)


def _close_if_renewed_since(gap: Gap, at: datetime) -> None:
    """A report from an old queue may describe what a survey has since seen mended."""
    if gap.closed_at and at <= gap.closed_at:
        return
    renewals = Item.objects.filter(snapshot__host=gap.host, snapshot__taken_at__gt=at, key=gap.key, renewed=True)
    if _explained(gap):
        renewals = renewals.exclude(snapshot__parent=None)
    if renewed_at := renewals.aggregate(at=Max("snapshot__taken_at"))["at"]:
        gap.closed_at, gap.closed_by = renewed_at, SURVEY


def close_renewed(snapshot: Snapshot) -> None:
    gaps = snapshot.host.gaps.open().filter(key__in=snapshot.items.filter(renewed=True).values("key"))
    if snapshot.parent_id is None:
        # A first survey disproves an automatic "it is absent", but has no earlier build to show a mended one against.
        gaps = gaps.filter(pk__in=[gap.pk for gap in gaps if not _explained(gap)])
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
    """Report the gap afresh, so that its history says who reopened it."""
    report = ReportedGap.model_construct(host=gap.host.name, what=gap.what, why=gap.why, capability=gap.capability)
    with writing(gap.host.agent_id):
        if not Gap.objects.open().filter(pk=gap.pk).exists():
            report_gap(agent_id=gap.host.agent_id, report=report, reporter=by)

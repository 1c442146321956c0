"""Reporting, resolving and reopening gaps."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from inventory.agents.erased import MARK_START, Value, replacements_for
from inventory.agents.locking import writing
from inventory.agents.quota import charge, size_of
from inventory.capabilities import capability_key, qualified
from inventory.hosts import ensure_host, see_host
from inventory.models import Gap, GapClosing, GapReport, Host, Item, Snapshot
from inventory.schemas import ReportedGap
from selfmodel_common.conditions import matching
from selfmodel_common.errors import Conflict, NotFound
from selfmodel_common.names import key_of, new_id
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import fold

SURVEY, VOIDING = "a survey", "a voiding"


def automatic_gap(*, host: str, need: str, why: str, occurred_at: datetime | None = None) -> ReportedGap:
    # Skip validation, since the `kind:` prefix may push a name of the greatest allowed length over the limit.
    return ReportedGap.model_construct(
        host=host, what=qualified(need), why=why, capability=need, automatic=True, occurred_at=occurred_at
    )


def report_gap(*, agent_id: int, report: ReportedGap, reporter: str, by_hand: bool = False) -> tuple[Gap, bool]:
    """Store one report. Return its gap, and whether the report was a duplicate.

    A report made `by_hand` comes from a person and not from the host, so the host's `last_seen` does not move.
    """
    # A bare "what" is read as a capability too, so that a gap called "ffmpeg" blocks ffmpeg.
    key = capability_key(report.capability or report.what)
    with writing(agent_id):
        if earlier := _earlier_report(agent_id, report, key):
            return earlier.gap, True
        now = timezone.now()
        if by_hand:
            host = ensure_host(agent_id=agent_id, name=report.host)
        else:
            host = see_host(agent_id=agent_id, name=report.host, at=min(report.occurred_at or now, now))
        gap = append_reports(host=host, key=key, reports=[report], reporter=reporter, now=now)
    copies = 2 if gap.count == 1 else 1  # A new gap repeats its report.
    charge(agent_id, copies * size_of(report.id, report.what, report.why, report.capability))
    return gap, False


def append_reports(*, host: Host, key: str, reports: Sequence[ReportedGap], reporter: str, now: datetime) -> Gap:
    """Add new reports to one gap, creating the gap if need be. Call it inside `writing`."""
    times = [min(report.occurred_at or now, now) for report in reports]
    gap = host.gaps.filter(key=key).first() or Gap(host=host, key=key, what=reports[0].what, last_reported=times[0])
    # The gap closed only because its reports were voided, not because it was fixed, so any report reopens it.
    if gap.closed_by == VOIDING and not gap.count:
        gap.closed_at, gap.closed_by, gap.last_reported = None, "", times[0]
    renewal = _last_renewal(gap) if host.surveyed_at and min(times) < host.surveyed_at else None
    closed_before = gap.closed_at
    for report, at in zip(reports, times, strict=True):
        _add_report(gap, report, at)
        if report.capability and not gap.capability:
            gap.capability = qualified(report.capability)
        if renewal:
            _close_if_renewed_since(gap, at, renewal)
    gap.save()
    if gap.closed_at and gap.closed_at != closed_before:
        gap.closings.create(at=gap.closed_at, by=gap.closed_by)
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
    ids = [report.id, *report.former_ids]
    ids += replacements_for(agent_id, [Value("gap id", each) for each in ids]).values()
    earlier = GapReport.objects.filter(agent=agent_id, external_id__in=ids).select_related("gap__host").first()
    if earlier:
        gap = earlier.gap  # Once a text has been erased from a name, there is nothing to compare with.
        is_same_gap = key in _keys_of(earlier) or MARK_START in (gap.capability or gap.what)
        if not (is_same_gap and (gap.host.key == key_of(report.host) or MARK_START in gap.host.name)):
            raise Conflict(f"The id “{report.id}” was already used for another gap.", field="id")
    return earlier


def _keys_of(report: GapReport) -> set[str]:
    """Return the keys that a retry may have. An earlier release may have stored a secret that the retry has masked."""
    return {report.gap.key, *(capability_key(masked(name, 255)) for name in (report.what, report.gap.capability))}


def _add_report(gap: Gap, report: ReportedGap | GapReport, at: datetime) -> None:
    if not report.automatic:
        gap.last_deliberate = max(at, gap.last_deliberate or at)
    # The reason in a deliberate report outranks a later automatic reason, such as "not listed".
    if gap.is_deliberate:
        if not report.automatic and at == gap.last_deliberate:
            gap.what, gap.why = gap.what if fold(gap.what) == fold(report.what) else report.what, report.why
    elif at >= gap.last_reported:
        gap.what, gap.why = report.what, report.why
    gap.count += 1
    gap.last_reported = max(at, gap.last_reported)


def withdraw_reports(*, host: Host, key: str, reports: Sequence[ReportedGap], received_at: datetime) -> None:
    """Undo `append_reports` for automatic reports. Call it inside `writing`."""
    if (gap := host.gaps.filter(key=key).first()) is None:
        return
    times = {report.occurred_at for report in reports if report.occurred_at}
    alike = defaultdict(list)
    for each in gap.reports.filter(occurred_at__in=times, automatic=True, received_at=received_at).order_by("id"):
        alike[each.occurred_at].append(each)
    withdrawn = set()
    for report in reports:
        if report.occurred_at and (candidates := alike[report.occurred_at]):
            # The reasons may not match, since a reason may name a domain that has since been renamed.
            match = next((each for each in candidates if each.why == report.why), candidates[0])
            candidates.remove(match)
            withdrawn.add(match.pk)
    gap.reports.filter(pk__in=withdrawn).delete()
    gap.count -= len(withdrawn)
    _update_from_remaining_reports(gap)


def _update_from_remaining_reports(gap: Gap) -> None:
    if latest := gap.reports.order_by("occurred_at", "id").last():
        gap.last_reported = latest.occurred_at
        if not gap.is_deliberate:
            gap.what, gap.why = latest.what, latest.why
    elif gap.closed_at is None:
        gap.closed_at, gap.closed_by = gap.last_reported, VOIDING
    else:
        gap.last_reported = min(gap.last_reported, gap.closed_at)
    gap.save()


def _last_renewal(gap: Gap) -> Item | None:
    renewals = Item.objects.filter(host=gap.host, key=gap.key, renewed=True).select_related("snapshot")
    return renewals.order_by("snapshot__taken_at", "snapshot").last()


def _closes(renewal: Item, gap: Gap) -> bool:
    """Whether the renewal closes the gap.

    A first look disproves an automatic report that the capability is absent. It cannot close a deliberate gap, since
    there is no earlier build to compare with, and so no sign of a repair.
    """
    return not (renewal.first_look and gap.is_deliberate)


def _close_if_renewed_since(gap: Gap, at: datetime, renewal: Item) -> None:
    """Close the gap if a survey saw it fixed after the report's time, as happens when a report waited in a queue."""
    reopened = gap.closed_at is None or at > gap.closed_at
    if reopened and renewal.snapshot.taken_at > at and _closes(renewal, gap):
        gap.closed_at, gap.closed_by = renewal.snapshot.taken_at, SURVEY


def close_renewed(snapshot: Snapshot) -> None:
    gaps = snapshot.host.gaps.open()
    renewals = {item.key: item for item in snapshot.new_items.filter(renewed=True, key__in=gaps.values("key"))}
    closed = [gap.pk for gap in gaps.filter(key__in=renewals) if _closes(renewals[gap.key], gap)]
    _close(Gap.objects.filter(pk__in=closed), at=snapshot.taken_at, by=SURVEY)


def _close(gaps: QuerySet[Gap], *, at: datetime, by: str) -> bool:
    GapClosing.objects.bulk_create(GapClosing(gap=gap, at=at, by=by) for gap in gaps)
    return bool(gaps.update(closed_at=at, closed_by=by))


def gaps_named(host: Host, what: str) -> list[Gap]:
    named = Q()
    for name in {what, masked(what, 255)}:
        named |= Q(key=capability_key(name)) | matching(name, "what", "reports__what", whole=True)
    if gaps := list(host.gaps.filter(named).distinct()):
        return gaps
    raise NotFound(f"{host.name} has no gap named “{what}”.", field="what")


def resolve_gap(*, gap: Gap, by: str) -> bool:
    """Close the gap. Return False if the gap was not open."""
    with writing(gap.host.agent_id):
        return _close(Gap.objects.open().filter(pk=gap.pk), at=timezone.now(), by=by)


def reopen_gap(*, gap: Gap, by: str) -> None:
    """Reopen the gap by adding a report, so that its history says who did it. The host's `last_seen` does not move."""
    report = ReportedGap.model_construct(host=gap.host.name, what=gap.what, why=gap.why, capability=gap.capability)
    with writing(gap.host.agent_id):
        if not Gap.objects.open().filter(pk=gap.pk).exists():
            append_reports(host=gap.host, key=gap.key, reports=[report], reporter=by, now=timezone.now())

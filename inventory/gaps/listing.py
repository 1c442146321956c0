"""Gaps as the pages list them: grouped across hosts, and with the history of each gap."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Case, Count, Max, OuterRef, QuerySet, Subquery, Sum, When

from inventory.models import Gap, GapClosing, Host


class GapGroup(NamedTuple):
    latest: Gap
    gaps: list[Gap]  # There is a gap for each host: live hosts first, then the most reported.
    reports: int


def ranked_keys(gaps: QuerySet[Gap]) -> QuerySet[Gap, Any]:
    """Return the gaps' keys, ranked by reports times hosts. Keys with no gap on a live host come last."""
    live = Max(Case(When(host__in=Host.objects.live(), then=1), default=0))
    totals = gaps.values("key").annotate(weight=Sum("count") * Count("id"), latest=Max("last_reported"), live=live)
    return totals.order_by("-live", "-weight", "-latest", "key")


def grouped(gaps: QuerySet[Gap], ranked: Iterable[dict[str, Any]]) -> list[GapGroup]:
    keys = [each["key"] for each in ranked]
    by_key = defaultdict(list)
    found = gaps.filter(key__in=keys).select_related("host__agent")
    for gap in sorted(found, key=lambda gap: (not gap.host.is_live, -gap.count, gap.pk)):
        by_key[gap.key].append(gap)
    groups = (by_key[key] for key in keys if key in by_key)
    return [GapGroup(max(each, key=lambda gap: gap.last_reported), each, sum(g.count for g in each)) for each in groups]


def closings_by_next_report(gap: Gap) -> dict[int | None, list[GapClosing]]:
    """Return the closings, latest first, by the id of the report that reopened the gap, or None if no report did."""
    later = gap.reports.filter(occurred_at__gt=OuterRef("at")).order_by("occurred_at", "id")
    closings: dict[int | None, list[GapClosing]] = defaultdict(list)
    for closing in gap.closings.annotate(next_report=Subquery(later.values("pk")[:1])).order_by("-at"):
        closings[closing.next_report].append(closing)
    return closings

"""Gaps grouped across hosts, the most reported first."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Case, Count, Max, QuerySet, Sum, When

from inventory.models import Gap, Host


class GapGroup(NamedTuple):
    latest: Gap
    gaps: list[Gap]  # One for each host: live hosts first, then the most reported.
    reports: int


def ranked_keys(gaps: QuerySet[Gap]) -> QuerySet[Gap, Any]:
    """By reports times hosts. Those that are on no live host come last."""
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

"""Gaps grouped across hosts, the most reported first."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Count, Max, QuerySet, Sum

from inventory.models import Gap


class GapGroup(NamedTuple):
    latest: Gap
    gaps: list[Gap]  # One for each host, the most reported first.
    reports: int


def ranked_keys(gaps: QuerySet[Gap]) -> QuerySet[Gap, Any]:
    """By reports times hosts."""
    totals = gaps.values("key").annotate(weight=Sum("count") * Count("id"), latest=Max("last_reported"))
    return totals.order_by("-weight", "-latest", "key")


def grouped(gaps: QuerySet[Gap], ranked: Iterable[dict[str, Any]]) -> list[GapGroup]:
    keys = [each["key"] for each in ranked]
    by_key = defaultdict(list)
    for gap in gaps.filter(key__in=keys).select_related("host").order_by("-count", "id"):
        by_key[gap.key].append(gap)
    groups = (by_key[key] for key in keys if key in by_key)
    return [GapGroup(max(each, key=lambda gap: gap.last_reported), each, sum(g.count for g in each)) for each in groups]

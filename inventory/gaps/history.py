"""Where a gap's closings stand among its reports."""

from collections import defaultdict

from django.db.models import OuterRef, Subquery

from inventory.models import Gap, GapClosing


def closings_by_next_report(gap: Gap) -> dict[int | None, list[GapClosing]]:
    """By the id of the report that reopened the gap, or None where no report has followed. The latest come first."""
    later = gap.reports.filter(occurred_at__gt=OuterRef("at")).order_by("occurred_at", "id")
    closings: dict[int | None, list[GapClosing]] = defaultdict(list)
    for closing in gap.closings.annotate(next_report=Subquery(later.values("pk")[:1])).order_by("-at"):
        closings[closing.next_report].append(closing)
    return closings

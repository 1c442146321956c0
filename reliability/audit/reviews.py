"""Finishing a review."""

from django.db.models import QuerySet
from django.utils import timezone

from reliability.audit.sections import SECTIONS, Period, by_section, movements, row_for
from reliability.models import LogEntry, Review
from selfmodel_common.times import in_site_zone, spelled


def decisions_for(period: Period) -> QuerySet[LogEntry]:
    """The log entries from the period's start until now: a meeting often decides after the period has ended."""
    return LogEntry.objects.filter(at__gte=period.start).select_related("domain__agent").order_by("at", "id")


@in_site_zone()
def finish_review(*, period: Period, summary: str, by: str, previous_id: int | None) -> tuple[Review, bool]:
    """Returns the review that follows `previous_id`, and False if a double click or a colleague made it first."""
    sections = [
        {"title": SECTIONS[name], "rows": [row_for(movement, period) for movement in listed]}
        for name, listed in by_section(movements(period), period).items()
    ]
    decisions = [
        {
            "at": f"{spelled(entry.at)} {timezone.get_current_timezone_name()}",
            "domain": entry.domain.name,
            "agent": entry.domain.agent.name,
            "by": entry.by,
            "action": entry.action,
            "why": entry.why,
        }
        for entry in decisions_for(period)
    ]
    record = {
        "finished_at": timezone.now(),
        "finished_by": by,
        "period_start": period.start,
        "period_end": period.end,
        "summary": summary,
        "sections": sections,
        "decisions": decisions,
    }
    return Review.objects.get_or_create(follows=previous_id or 0, defaults=record)

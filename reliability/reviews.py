"""Finishing a review, and writing its record as Markdown."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from inventory.markdown import literal
from inventory.templatetags.times import spelled
from reliability.audit import SECTIONS, Period, by_section, movements, row_for
from reliability.models import LogEntry, Review
from reliability.templatetags.scores import percent


def decisions_for(period: Period) -> QuerySet[LogEntry]:
    """Up to now, since the meeting that decides may come after the period that it looks at."""
    return LogEntry.objects.filter(at__gte=period.start).select_related("domain__agent").order_by("at", "id")


def finish_review(*, period: Period, summary: str, by: str, previous_id: int | None) -> tuple[Review, bool]:
    """Returns the review that follows `previous_id`, and False if a double click or a colleague made it first."""
    sections = [
        {"title": SECTIONS[name], "rows": [row_for(movement, period) for movement in listed]}
        for name, listed in by_section(movements(period), period).items()
    ]
    decisions = [
        {
            "at": spelled(entry.at),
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


def as_markdown(review: Review) -> str:
    return "\n".join(_lines(review)) + "\n"


def _lines(review: Review) -> Iterator[str]:
    yield f"# Review of {spelled(review.finished_at)}\n"
    period = f"{spelled(review.period_start)} to {spelled(review.period_end)} ({timezone.get_current_timezone()})"
    yield f"Covers {period}. Finished by {literal(review.finished_by)}."
    for paragraph in filter(str.strip, review.summary.splitlines()):
        yield f"\n> {literal(paragraph)}"
    for section in review.sections:
        yield f"\n## {section['title']}\n"
        yield from _table(section["rows"]) if section["rows"] else ["None."]
    yield "\n## Decisions\n"
    for each in review.decisions:
        text = f"{each['domain']} ({each['agent']}), {each['by']}: {each['action']}. {each['why']}"
        yield f"- {each['at']}, {literal(text)}"
    if not review.decisions:
        yield "None."


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    yield "| Domain | Agent | Then | Now | Evidence | Verdict | Top failure | Finding | Owner |"
    yield "|---" * 9 + "|"
    for row in rows:
        verdict = row["verdict"]["title"] if row["verdict"] else ""
        cells = [row["domain"], row["agent"], percent(row["then"]), percent(row["now"]), row["evidence"], verdict]
        yield f"| {' | '.join(map(literal, [*cells, row['pattern'], row['finding'], row['owner']]))} |"

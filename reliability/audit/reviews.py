"""Finishing a review."""

from collections.abc import Collection

from django.utils import timezone

from inventory.agents.locking import writing
from reliability.audit.decisions import copies_of, decisions_for
from reliability.audit.sections import Scope
from reliability.audit.sheets import Sheet
from reliability.models import LogEntry, Review


def record_review(*, sheet: Sheet, summary: str, by: str, followed_up: Collection[int] = ()) -> tuple[Review, bool]:
    """Store the sheet as a review, and return the review and whether it is new.

    The review is not new if a double click or a colleague has stored it since the sheet was drawn. `followed_up` holds
    the ids of the domains on whose rows the person typed something, which has just been saved.
    """
    typed = decisions_for(sheet.period).filter(domain__in=followed_up, by=by, at__gte=sheet.drawn_at)
    shown = {each["id"] for each in sheet.decisions}
    decisions = sheet.decisions + [each for each in copies_of(typed) if each["id"] not in shown]
    record = {
        "finished_at": timezone.now(),
        "finished_by": by,
        "period_start": sheet.period.start,
        "period_end": sheet.period.end,
        "agent_id": sheet.scope.agent_id,
        "owner": sheet.scope.owner,
        "of_the_past": sheet.of_the_past,
        "summary": summary,
        "sections": sheet.sections,
        "mistakes": sheet.mistakes,
        "handover": sheet.handover.model_dump(mode="json"),
        "decisions": decisions,
        "scores": sheet.scores,
    }
    previous_id = sheet.previous_id
    with writing():
        while True:  # `follows` is unique, so two requests that race find the same review here.
            review, is_new = Review.objects.get_or_create(follows=previous_id, defaults=record)
            if is_new and not sheet.of_the_past:  # A look back must not take decisions from this week's review.
                _claim([each["id"] for each in decisions], review)
            if is_new or _is_same_meeting(review, sheet):
                return review, is_new
            previous_id = max(review.pk, previous_id + 1)  # A review that release 1 stored may follow any number.


def _claim(entry_ids: list[int], review: Review) -> None:
    for start in range(0, len(entry_ids), 500):  # SQLite limits a query's variables.
        LogEntry.objects.filter(pk__in=entry_ids[start : start + 500], review=None).update(review=review)


def _is_same_meeting(review: Review, sheet: Sheet) -> bool:
    if (Scope(review.agent_id, review.owner), review.of_the_past) != (sheet.scope, sheet.of_the_past):
        return False
    return not sheet.of_the_past or (review.period_start, review.period_end) == sheet.period

"""Single outcomes that arrive together share their round trips, and one wait for the disk."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from inventory.agents.callers import Caller
from inventory.agents.locking import writing, writing_unless_busy
from reliability.recording.entries import Entry, Origin, Report
from reliability.recording.outcomes import record_outcomes, store_reports
from reliability.recording.totals import PendingTotals
from reliability.schemas import Outcome
from selfmodel_common.errors import Refusal

logger = logging.getLogger(__name__)

Results = dict[int, Entry | Refusal]  # By the report's position.

_BACKDATED = timedelta(minutes=1)  # An older outcome may have a long history to rescore.


def record_together(reports: Sequence[Report]) -> Results:
    """Of any agents, in one transaction. What it leaves out is not stored, and is for `record_in_turn`.

    It leaves out backdated outcomes and busy agents, and on any error but an outage, all.
    """
    since = timezone.now() - _BACKDATED
    fresh = {place: each for place, each in enumerate(reports) if (each.outcome.occurred_at or since) >= since}
    if not fresh:
        return {}
    try:
        with writing_unless_busy({each.origin.agent_id for each in fresh.values()}) as locked:
            return _stored({place: each for place, each in fresh.items() if each.origin.agent_id in locked})
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.debug("Each agent of this pool will try alone.", exc_info=True)
        return {}


def record_in_turn(reports: Sequence[Report]) -> Results:
    """Of one agent, whose lock it waits for. A refusal is one outcome's alone, so the rest go again."""
    refused: Results = {}
    while left := {place: each for place, each in enumerate(reports) if place not in refused}:
        [agent_id] = {each.origin.agent_id for each in left.values()}
        try:
            with writing(agent_id):
                return refused | _stored(left)
        except Refusal as refusal:
            refused[list(left)[refusal.position or 0]] = refusal
    return refused


def _stored(reports: dict[int, Report]) -> Results:
    pending = PendingTotals()
    entries = store_reports(list(reports.values()), pending)
    pending.save()
    return dict(zip(reports, entries, strict=True))


def record_each(*, agent_id: int, outcomes: Sequence[Outcome], reporter: str) -> list[Entry | Refusal]:
    """As one batch, less those that are refused."""
    results = record_in_turn([Report(Origin(agent_id, reporter), outcome) for outcome in outcomes])
    return [results[place] for place in range(len(outcomes))]


def record_pooled(*, caller: Caller, outcome: Outcome) -> Entry:
    """Record one outcome, and return after the commit. Programs written for release 1 call it."""
    return record_outcomes(agent_id=caller.agent_id, outcomes=[outcome], reporter=caller.name)[0]

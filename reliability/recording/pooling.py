"""Single outcomes that arrive together share their round trips, and one wait for the disk."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from django.core.exceptions import ObjectDoesNotExist
from django.db import DataError, IntegrityError

from inventory.agents import Caller, writing, writing_unless_busy
from reliability.recording.entries import Entry, Origin, Report
from reliability.recording.outcomes import record_outcomes, store_reports
from reliability.recording.totals import PendingTotals
from reliability.schemas import Outcome
from selfmodel_common.errors import Refusal

Results = dict[int, Entry | Refusal]  # By the report's position. A refusal is one outcome's alone.
_Locking = Callable[[set[int]], AbstractContextManager[Collection[int]]]


def record_together(reports: Sequence[Report]) -> Results:
    """Of any agents, in one transaction. It leaves out what would let one agent hold up or fail the others."""
    try:
        return _record(reports, writing_unless_busy)
    except (IntegrityError, DataError, ObjectDoesNotExist):  # Nothing is stored. `record_in_turn` shows whose it is.
        return {}


def record_in_turn(reports: Sequence[Report]) -> Results:
    """Of one agent, whose lock it waits for. It leaves none out."""
    return _record(reports, _waiting)


def record_each(*, agent_id: int, outcomes: Sequence[Outcome], reporter: str) -> list[Entry | Refusal]:
    """As one batch, less those that are refused."""
    results = record_in_turn([(Origin(agent_id, reporter), outcome) for outcome in outcomes])
    return [results[position] for position in range(len(outcomes))]


def _record(reports: Sequence[Report], locking: _Locking) -> Results:
    results: Results = {}
    left = dict(enumerate(reports))
    while left:
        try:
            with locking({origin.agent_id for origin, _ in left.values()}) as locked:
                left = {position: report for position, report in left.items() if report[0].agent_id in locked}
                entries = store_reports(list(left.values()), pending := PendingTotals())
                pending.save()
        except Refusal as refusal:  # The rest go again.
            position = list(left)[refusal.position or 0]
            results[position] = refusal
            del left[position]
        else:
            return results | dict(zip(left, entries, strict=True))
    return results


@contextmanager
def _waiting(agent_ids: set[int]) -> Iterator[set[int]]:
    [agent_id] = agent_ids
    with writing(agent_id):
        yield agent_ids


def record_pooled(*, caller: Caller, outcome: Outcome) -> Entry:
    """Record one outcome. Returns after the commit."""
    return record_outcomes(agent_id=caller.agent_id, outcomes=[outcome], reporter=caller.name)[0]

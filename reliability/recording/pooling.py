"""Single outcomes that arrive together share their queries, and one wait for the disk."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

from django.db import connection

from inventory.agents import NO_AGENT, Caller, writing
from reliability.recording.outcomes import Entry, record_outcomes
from reliability.schemas import Outcome
from selfmodel_common.errors import Refusal


class Report(NamedTuple):
    caller: Caller
    outcome: Outcome


def record_together(reports: Sequence[Report]) -> list[Entry | Refusal]:
    """A refusal is one outcome's alone. Any other error is raised."""
    by_caller: dict[Caller, dict[int, Outcome]] = defaultdict(dict)
    for place, (caller, outcome) in enumerate(reports):
        by_caller[caller][place] = outcome
    results: dict[int, Entry | Refusal] = {}
    # SQLite has one lock for all agents, so they lose nothing by sharing a transaction.
    with writing(NO_AGENT) if len(by_caller) > 1 and connection.vendor == "sqlite" else nullcontext():
        for caller, outcomes in by_caller.items():
            results |= _record_for(caller, outcomes)
    return [results[place] for place in range(len(reports))]


def _record_for(caller: Caller, outcomes: dict[int, Outcome]) -> dict[int, Entry | Refusal]:
    results: dict[int, Entry | Refusal] = {}
    while left := [place for place in outcomes if place not in results]:
        batch = [outcomes[place] for place in left]
        try:
            entries = record_outcomes(agent_id=caller.agent_id, outcomes=batch, reporter=caller.name)
        except Refusal as refusal:
            results[left[refusal.position or 0]] = refusal
        else:
            results.update(zip(left, entries, strict=True))
    return results


def record_pooled(*, caller: Caller, outcome: Outcome) -> Entry:
    """Record one outcome. Returns after the commit."""
    return record_outcomes(agent_id=caller.agent_id, outcomes=[outcome], reporter=caller.name)[0]

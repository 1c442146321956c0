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
            own = record_each(agent_id=caller.agent_id, outcomes=list(outcomes.values()), reporter=caller.name)
            results.update(zip(outcomes, own, strict=True))
    return [results[place] for place in range(len(reports))]


def record_each(*, agent_id: int, outcomes: Sequence[Outcome], reporter: str) -> list[Entry | Refusal]:
    """As one batch, less those that are refused. A refusal is one outcome's alone, so the rest go again."""
    results: dict[int, Entry | Refusal] = {}
    while left := [place for place in range(len(outcomes)) if place not in results]:
        try:
            entries = record_outcomes(agent_id=agent_id, outcomes=[outcomes[each] for each in left], reporter=reporter)
        except Refusal as refusal:
            results[left[refusal.position or 0]] = refusal
        else:
            results.update(zip(left, entries, strict=True))
    return [results[place] for place in range(len(outcomes))]


def record_pooled(*, caller: Caller, outcome: Outcome) -> Entry:
    """Record one outcome. Returns after the commit."""
    return record_outcomes(agent_id=caller.agent_id, outcomes=[outcome], reporter=caller.name)[0]

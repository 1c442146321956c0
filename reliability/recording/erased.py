"""Giving outcomes that are sent again the values that an erasing has left in their samples."""

from collections.abc import Sequence
from typing import TypeVar

from inventory.agents.erased import as_erased
from reliability.schemas import Outcome, ReportedMistake

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)


def outcomes_as_erased(agent_id: int, outcomes: Sequence[AnyOutcome]) -> list[AnyOutcome]:
    sent = [outcome.model_dump(by_alias=False) for outcome in outcomes]
    erased = []
    for outcome, before, after in zip(outcomes, sent, as_erased(agent_id, sent), strict=True):
        changes = {name: value for name, value in after.items() if value != before[name]}
        if "mistakes" in changes:
            changes["mistakes"] = [ReportedMistake.model_construct(**each) for each in changes["mistakes"]]
        erased.append(outcome.model_copy(update=changes) if changes else outcome)
    return erased

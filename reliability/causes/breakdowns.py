"""The success rate of each host and model among a domain's recent samples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reliability.causes.history import HISTORY, evidence_of
from reliability.diagnosis import Observation
from reliability.scoring import Evidence

_MOST_RATED, _MOST_NAMED = 8, 50


@dataclass(frozen=True)
class Breakdown:
    worst: list[tuple[str, Evidence]]  # Empty if no sample names one.
    others: int
    names: list[str]  # To suggest in a field.

    @classmethod
    def of(cls, history: Sequence[Observation], by: Literal["host", "model"]) -> "Breakdown":
        groups: dict[str, list[Observation]] = defaultdict(list)
        for observation in history:
            groups[getattr(observation, by)].append(observation)

        def rank(name: str) -> tuple[int, str]:
            return Evidence(len(groups[name]), sum(each.success for each in groups[name])).percent, name

        names = sorted(groups, key=rank) if any(groups) else []
        worst = [(name, evidence_of(groups[name])) for name in names[:_MOST_RATED]]
        return cls(worst, len(names) - len(worst), list(filter(None, names[:_MOST_NAMED])))


@dataclass(frozen=True)
class Breakdowns:
    sample_count: int
    since: datetime | None  # Only if the domain may have older samples.
    by: dict[str, Breakdown]

    @classmethod
    def of(cls, history: Sequence[Observation]) -> "Breakdowns":
        since = history[0].occurred_at if len(history) == HISTORY else None
        return cls(
            len(history), since, {"host": Breakdown.of(history, "host"), "model": Breakdown.of(history, "model")}
        )

"""Sorting a rival's samples into the groups that succeed and fail together."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# With no task or session to go by, this many neighbours in a domain stand in for a task, and this many for a session.
_NEIGHBOURS_A_UNIT = 10
_NEIGHBOURS_A_SITTING = 20
_FEWEST_GUESSED_SITTINGS = 3  # Two say too little of the spread between sittings.
_MOST_GUESSED_SITTINGS = 12  # So that a long history allows for long spells.


class Attempt(NamedTuple):
    domain: str
    task: str
    session: str
    success: bool


Sitting = str | int | None  # A session, the number of a stretch of time that stands in for one, or neither.


@dataclass(slots=True)
class Unit:
    """A task's tries, or else a session's samples in one domain, or else neighbours in time."""

    samples: int = 0
    successes: int = 0
    sittings: dict[Sitting, tuple[int, int]] = field(default_factory=dict)  # Samples and successes in each.

    @property
    def rate(self) -> float:
        return self.successes / self.samples

    def add(self, sitting: Sitting, success: bool) -> None:
        self.samples += 1
        self.successes += success
        samples, successes = self.sittings.get(sitting, (0, 0))
        self.sittings[sitting] = samples + 1, successes + success


Work = dict[str, dict[Hashable, Unit]]  # By domain. Only a task's key is a string.


def work_of(attempts: Sequence[Attempt]) -> Work:
    """`attempts` are one rival's, in order of time."""
    loose = Counter(each.domain for each in attempts if not (each.task or each.session))
    loose_count = loose.total()
    sitting_size = max(_NEIGHBOURS_A_SITTING, loose_count // _MOST_GUESSED_SITTINGS)
    if round(loose_count / sitting_size) < _FEWEST_GUESSED_SITTINGS:
        sitting_size = max(1, loose_count)
    passed: Counter[str] = Counter()
    passed_count = 0
    work: Work = defaultdict(lambda: defaultdict(Unit))
    for domain, task, session, success in attempts:
        if task or session:
            work[domain][task or (session,)].add(session or None, success)
            continue
        unit = _stretch(passed[domain], loose[domain], _NEIGHBOURS_A_UNIT)
        work[domain][unit].add(_stretch(passed_count, loose_count, sitting_size), success)
        passed[domain] += 1
        passed_count += 1
    return {domain: dict(units) for domain, units in work.items()}


def _stretch(place: int, count: int, size: int) -> int:
    """Which stretch a place is in, when `count` places are cut evenly into stretches of about that size."""
    return place * max(1, round(count / size)) // count

"""Sets of samples as bit masks."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from operator import or_

from reliability.diagnosis.findings import CapabilityChange, Observation


class Window:
    """The observations as bit masks: bit i stands for the i-th oldest."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.times = [observation.occurred_at for observation in observations]
        self.everything = (1 << len(observations)) - 1
        self.failed = 0
        self.settings: dict[tuple[str, str, frozenset[CapabilityChange]], int] = defaultdict(int)
        for index, (_, success, host, model, changes, _) in enumerate(observations):
            bit = 1 << index
            self.settings[host, model, changes] |= bit
            if not success:
                self.failed |= bit
        self.hosts: dict[str, int] = defaultdict(int)
        self.models: dict[str, int] = defaultdict(int)
        for (host, model, _), mask in self.settings.items():
            if host:
                self.hosts[host] |= mask
            if model:
                self.models[model] |= mask

    def first(self, mask: int) -> datetime:
        return self.times[lowest(mask)]

    def last(self, mask: int) -> datetime:
        return self.times[mask.bit_length() - 1]

    def between(self, since: datetime, until: datetime) -> int:
        """The samples of a period. Samples of one instant stay together, as they do in a filter."""
        return (-1 << bisect_left(self.times, since)) & ((1 << bisect_right(self.times, until)) - 1)

    def period(self, first: int, last: int) -> int:
        return self.between(self.times[first], self.times[last])

    def successes(self, mask: int) -> int:
        return (mask & ~self.failed).bit_count()

    def rate(self, mask: int) -> float:
        return self.successes(mask) / mask.bit_count()


def lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def bits(mask: int, *, near: int, reach: int) -> Iterator[int]:
    mask &= (-1 << max(near - reach, 0)) & ((2 << (near + reach)) - 1)
    while mask:
        yield lowest(mask)
        mask &= mask - 1


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)

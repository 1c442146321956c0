"""Sets of samples as bit masks."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeVar

from reliability.diagnosis.findings import Observation

T = TypeVar("T")

LEAD = 5


class Window:
    """The observations as bit masks: bit i stands for the i-th oldest."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self.times = [observation.occurred_at for observation in observations]
        self.everything = (1 << len(observations)) - 1
        self.failed = self.by(lambda each: not each.success).get(True, 0)
        self.hosts = self.by(lambda each: each.host)

    def by(self, value_of: Callable[[Observation], T]) -> dict[T, int]:
        """The samples with each value, but for the empty one."""
        masks: dict[T, int] = defaultdict(int)
        for index, value in enumerate(map(value_of, self.observations)):
            if value:
                masks[value] |= 1 << index
        return dict(masks)

    def by_each(self, values_of: Callable[[Observation], Iterable[T]]) -> dict[T, int]:
        masks: dict[T, int] = defaultdict(int)
        for values, mask in self.by(values_of).items():
            for value in values:
                masks[value] |= mask
        return dict(masks)

    def within(self, mask: int) -> list[Observation]:
        return [each for each, digit in zip(self.observations, reversed(f"{mask:b}"), strict=False) if digit == "1"]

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


def around(index: int, reach: int) -> int:
    return (-1 << max(index - reach, 0)) & ((2 << (index + reach)) - 1)


def bits(mask: int) -> Iterator[int]:
    while mask:
        yield lowest(mask)
        mask &= mask - 1


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


class Stretch(NamedTuple):
    first: int
    last: int
    has_ended: bool


def stretches(marked: int, *, among: int) -> Iterator[Stretch]:
    """Where marked samples come to outnumber the others by `LEAD`. One ends at its peak, once it is that far down."""
    lead = peak = first = last = 0
    for index in bits(among):
        first = first if lead else index
        lead += 1 if marked >> index & 1 else -1
        if lead > peak:
            peak, last = lead, index
        if lead <= max(0, peak - LEAD):
            if peak >= LEAD:
                yield Stretch(first, last, has_ended=True)
            lead = peak = 0
    if peak >= LEAD:
        yield Stretch(first, last, has_ended=False)

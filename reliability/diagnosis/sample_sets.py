"""Sets of a domain's recent samples as bit masks, and whether the trouble in such a set is over."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from itertools import pairwise
from math import log
from operator import or_
from typing import NamedTuple, TypeVar

from reliability.diagnosis.findings import Observation

T = TypeVar("T")

LEAD = 5  # Marked samples make a stretch once they outnumber the other samples by this many.

_FEWEST_SINCE = 20
_PAUSES = 4  # Hosts and models take turns, so an absence counts only at this many times the longest earlier pause.
_GONE_AFTER = timedelta(days=1)
_MOST_LASTING_HOSTS = 4  # Trouble on more hosts than this belongs to a fleet, whose hosts come and go.
_LATEST = 30
_ODDS = 20


class Window:
    """The observations as bit masks: bit i stands for the i-th oldest."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self.times = [observation.occurred_at for observation in observations]
        self.everything = (1 << len(observations)) - 1
        self.failed = self.by(lambda each: not each.success).get(True, 0)
        self.hosts = self.by(lambda each: each.host)

    def by(self, value_of: Callable[[Observation], T]) -> dict[T, int]:
        """Return the mask of the samples that have each value. Empty values are left out."""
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
        """Return the mask of a period's samples. Samples of one instant stay together, as they do in a filter."""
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
    """Yield the stretches in which marked samples come to outnumber the other samples by `LEAD`.

    Once the lead has fallen by `LEAD` from its peak, the stretch is taken to have ended at that peak.
    """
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


def hosts_of(window: Window, mask: int) -> int:
    """Return the mask of all samples from the hosts that appear in `mask`."""
    names = {each.host for each in window.within(mask)}
    return window.everything if "" in names else union(window.hosts[name] for name in names)


def has_stopped(window: Window, mask: int, *, on_its_hosts: bool) -> bool:
    """Return whether samples like those in `mask` have ceased. A silent or slow host proves nothing for a day."""
    is_fleet = len({each.host for each in window.within(mask)}) > _MOST_LASTING_HOSTS
    is_gone = window.times[-1] - window.last(mask) >= _GONE_AFTER
    among = hosts_of(window, mask) if on_its_hosts and not is_fleet and not is_gone else window.everything
    places = [place for place, index in enumerate(bits(among)) if mask >> index & 1]
    longest_pause = max((later - earlier for earlier, later in pairwise(places)), default=1)
    return (among >> mask.bit_length()).bit_count() >= max(_FEWEST_SINCE, _PAUSES * longest_pause)


def has_recovered(window: Window, mask: int) -> bool:
    """Return whether the mask's latest samples fit the rate outside the mask far better than the mask's own rate."""
    latest = mask & (-1 << list(bits(mask))[-_LATEST:][0])
    good, bad = window.successes(latest), (latest & window.failed).bit_count()

    def fit(samples: int) -> float:
        rate = (window.successes(samples) + 0.5) / (samples.bit_count() + 1)
        return good * log(rate) + bad * log(1 - rate)

    return fit(window.everything & ~mask) - fit(mask) > log(_ODDS)

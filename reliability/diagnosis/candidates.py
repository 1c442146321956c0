"""The explanations worth testing: each host, model, capability change and period."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from reliability.diagnosis.findings import CapabilityChange, Kind
from reliability.diagnosis.window import Window, union

# Of many overlapping candidates, one fits a little better by luck. So a more particular explanation has to win by
# this much log-likelihood: otherwise a bad host is blamed on whatever changed there, and a loss reads as a mere drop.
HANDICAP = {"host": 0.0, "model": 0.0, "loss": 3.0, "change": 4.5, "drop": 7.0, "dip": 11.0}


class HostPeriod(NamedTuple):
    """The samples of one host under one change."""

    mask: int
    host: str
    change: CapabilityChange
    since: datetime
    until: datetime | None


class Candidate(NamedTuple):
    kind: Kind
    subject: str
    mask: int
    periods: tuple[HostPeriod, ...] = ()
    dip: bool = False  # a drop that has ended

    @property
    def lost(self) -> bool:
        return bool(self.periods) and self.periods[0].change.lost

    @property
    def handicap(self) -> float:
        if self.kind == "capability":
            return HANDICAP["loss" if self.lost else "change"]
        return HANDICAP["dip" if self.dip else self.kind]


def find_candidates(window: Window) -> dict[int, list[Candidate]]:
    """Every explanation to try, by the samples it covers. Of those that cover the same, the plainest is first."""
    found = [*_named("host", window.hosts), *_named("model", window.models), *_capabilities(window), *_drops(window)]
    alike = defaultdict(list)
    for candidate in sorted(found, key=lambda each: (each.handicap, len(each.periods), each.kind, each.subject)):
        if candidate.mask != window.everything:
            alike[candidate.mask].append(candidate)
    return alike


def _named(kind: Kind, masks: dict[str, int]) -> list[Candidate]:
    # With only one name, the samples that give none probably ran there too.
    return [Candidate(kind, name, mask) for name, mask in masks.items()] if len(masks) > 1 else []


def _capabilities(window: Window) -> Iterator[Candidate]:
    related = defaultdict(list)
    for period in sorted(_host_periods(window), key=lambda each: (each.change.at, each.change.snapshot_id)):
        related[period.change.capability, period.change.lost].append(period)
        yield Candidate("capability", period.change.capability, period.mask, (period,))
    for (capability, lost), periods in related.items():
        # One cause may strike many hosts: all the losses together, or each host's latest upgrade.
        together = tuple(periods if lost else {period.host: period for period in periods}.values())
        if len(together) > 1:
            yield Candidate("capability", capability, union(period.mask for period in together), together)


def _host_periods(window: Window) -> Iterator[HostPeriod]:
    carriers: dict[tuple[str, CapabilityChange], int] = defaultdict(int)
    for (host, _, changes), mask in window.settings.items():
        for change in changes if host else ():
            carriers[host, change] |= mask
    for (host, change), mask in carriers.items():
        since, until, on_host = window.first(mask), window.last(mask), window.hosts[host]
        # Take what a filter by host and time selects, so that the link shows the very samples that were tested.
        selected = on_host & window.between(since, until)
        yield HostPeriod(selected, host, change, since, until if until < window.last(on_host) else None)


def _drops(window: Window) -> Iterator[Candidate]:
    """A coarse grid of periods: trying every sample would be slow, and would raise the significance threshold."""
    count, distance = len(window.times), 3
    while distance <= count // 2:
        for first in (distance, count - distance):
            yield Candidate("drop", "", window.period(first, count - 1))
        distance += 1 + distance // 4
    for width in (count // 4, count // 8, count // 16):
        for first in range(width // 2, count - width, width // 2) if width >= 4 else ():
            yield Candidate("drop", "", window.period(first, first + width - 1), dip=True)

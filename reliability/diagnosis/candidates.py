"""The explanations worth testing: each host, model, label, capability and period."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from reliability.diagnosis.findings import CapabilityChange, Kind
from reliability.diagnosis.sample_sets import LEAD, Window, hosts_of, stretches, union

# Among many overlapping candidates, one fits a little better by luck. So a more particular explanation has to win by
# this much log-likelihood. Otherwise a bad host is blamed on whatever changed there, and a loss reads as a mere drop.
HANDICAP = {
    "host": 0.0,
    "model": 0.0,
    "label": 1.0,
    "loss": 3.0,
    "lack": 3.5,
    "change": 4.5,
    "presence": 5.0,
    "drop": 7.0,
    "rise": 7.0,
    "spell": 9.0,
    "dip": 13.0,
}
# A candidate with fewer samples hardly ever passes, and testing it would raise the threshold for the rest.
FEWEST_SAMPLES = 3
_FEWEST_TASKS = 3

# A dip is a drop that has ended, and a spell is a bad period on a single host.
# A complaint is a capability that the failures themselves report as missing.
Form = Literal[
    "host", "spell", "model", "label", "loss", "lack", "change", "presence", "complaint", "drop", "dip", "rise"
]
_KINDS: dict[Form, Kind] = {
    "host": "host",
    "spell": "host",
    "model": "model",
    "label": "label",
    "drop": "drop",
    "dip": "drop",
    "rise": "rise",
}


class HostPeriod(NamedTuple):
    """The samples of one host while one capability change was in force."""

    mask: int
    host: str
    change: CapabilityChange
    since: datetime
    until: datetime | None


class Candidate(NamedTuple):
    form: Form
    subject: str
    mask: int  # The samples that do worse. For a rise, these are the samples before the rise.
    periods: tuple[HostPeriod, ...] = ()

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.form, "capability")

    @property
    def family(self) -> str:
        """Return the name of the family, whose candidates share one chance of a false finding."""
        return self.form if self.form in ("dip", "spell") else self.kind

    @property
    def is_period(self) -> bool:
        return self.kind in ("drop", "rise")

    @property
    def goes_by_time(self) -> bool:
        return self.is_period or self.form == "spell"

    @property
    def handicap(self) -> float:
        return HANDICAP[self.form]


def find_candidates(window: Window) -> dict[int, list[Candidate]]:
    """Return every candidate, grouped by the mask of its samples. The plainest explanation is first in each group."""
    found = [
        *_named("host", window.hosts),
        *_named("model", window.by(lambda each: each.model)),
        *_common("label", window.by_each(lambda each: each.labels)),
        *_changes(window),
        *_common("lack", window.by_each(lambda each: each.lacks)),
        *_common("presence", window.by_each(lambda each: each.has)),
        *_periods(window),
        *_spells(window),
    ]
    alike = defaultdict(list)
    for candidate in sorted(found, key=lambda each: (each.handicap, len(each.periods), each.kind, each.subject)):
        if candidate.mask != window.everything:
            alike[candidate.mask].append(candidate)
    return alike


def _named(form: Form, masks: dict[str, int]) -> list[Candidate]:
    # If only one host or model is named, the samples that name none probably used it too.
    return [Candidate(form, name, mask) for name, mask in masks.items()] if len(masks) > 1 else []


def _common(form: Form, masks: dict[str, int]) -> list[Candidate]:
    return [Candidate(form, name, mask) for name, mask in masks.items() if mask.bit_count() >= FEWEST_SAMPLES]


def _changes(window: Window) -> Iterator[Candidate]:
    related: dict[tuple[Form, str], list[HostPeriod]] = defaultdict(list)
    for period in sorted(_host_periods(window), key=lambda each: (each.change.at, each.change.snapshot_id)):
        related["loss" if period.change.lost else "change", period.change.capability].append(period)
    for (form, capability), periods in related.items():
        yield from (Candidate(form, capability, period.mask, (period,)) for period in periods)
        # One cause may strike many hosts, so also try all the losses together, or each host's latest upgrade.
        together = tuple(periods if form == "loss" else {period.host: period for period in periods}.values())
        if len(together) > 1:
            yield Candidate(form, capability, union(period.mask for period in together), together)


def _host_periods(window: Window) -> Iterator[HostPeriod]:
    carriers: dict[tuple[str, CapabilityChange], int] = defaultdict(int)
    for (host, changes), mask in window.by(lambda each: (each.host, each.changes)).items():
        for change in changes if host else ():
            carriers[host, change] |= mask
    for (host, change), mask in carriers.items():
        since, until, on_host = window.first(mask), window.last(mask), window.hosts[host]
        # Take what a filter by host and time selects, so that the link shows the very samples that were tested.
        selected = on_host & window.between(since, until)
        yield HostPeriod(selected, host, change, since, until if until < window.last(on_host) else None)


def _periods(window: Window) -> Iterator[Candidate]:
    """Yield drops, rises and dips on a coarse grid. Trying every sample would be slow and raise the threshold."""
    count, distance = len(window.times), FEWEST_SAMPLES
    while distance <= count // 2:
        for first in (distance, count - distance):
            yield Candidate("drop", "", window.period(first, count - 1))
            yield Candidate("rise", "", window.period(0, first - 1))
        distance += 1 + distance // 4
    for width in (count // 4, count // 8, count // 16):
        for first in range(width // 2, count - width, width // 2) if width >= 4 else ():
            yield Candidate("dip", "", window.period(first, first + width - 1))


def _spells(window: Window) -> Iterator[Candidate]:
    for host, mask in window.hosts.items() if len(window.hosts) > 1 else ():
        for first, last, has_ended in stretches(window.failed, among=mask):
            yield Candidate("spell", host, mask & window.period(first, last if has_ended else -1))


def complaints(window: Window) -> list[Candidate]:
    """Return a candidate for each capability that failures report as missing, the commonest first.

    A candidate covers the reporting hosts, for the time in which that complaint outnumbered their other failures.
    """
    found = []
    for capability, named in window.by(lambda each: "" if each.success else each.missing).items():
        scope = hosts_of(window, named) if named.bit_count() >= LEAD else 0
        if spans := list(stretches(named, among=scope & window.failed)):
            mask = scope & window.period(spans[0].first, spans[-1].last)
            found.append((named.bit_count(), Candidate("complaint", capability, mask)))
    return [candidate for _, candidate in sorted(found, reverse=True)]


def is_widespread(window: Window, cause: Candidate) -> bool:
    """Return whether the cause's failures are more than the retries of a task or two."""
    failures = window.within(cause.mask & window.failed)
    return len({each.origin.task or place for place, each in enumerate(failures)}) >= _FEWEST_TASKS

"""What a domain's failures go with: a capability, a host, a model or a point in time. See docs/diagnosis.md."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from reliability.significance import excess, split, threshold

Kind = Literal["capability", "host", "model", "drop"]

# The chance of a false finding, for each of the four kinds.
ALPHA = 0.01
MOST_FINDINGS = 5

# Of many overlapping candidates, one fits a little better by luck. So a more particular explanation has to win by
# this much log-likelihood: otherwise a bad host is blamed on whatever changed there, and a loss reads as a mere drop.
HANDICAP = {"host": 0.0, "model": 0.0, "loss": 3.0, "change": 4.5, "drop": 7.0, "dip": 11.0}


@dataclass(frozen=True, slots=True)
class Change:
    """One loss of a capability on a host, or one change of its version or path."""

    capability: str
    lost: bool
    at: datetime
    snapshot_id: int


class Observation(NamedTuple):
    """A sample, with the changes in force on its host. `host` and `model` are empty when not reported."""

    occurred_at: datetime
    success: bool
    host: str
    model: str
    changes: frozenset[Change]


@dataclass(frozen=True)
class Finding:
    """An association. `host`, `model`, `since` and `until` (both inclusive) select the samples that it counts."""

    kind: Kind
    subject: str
    summary: str
    host: str = ""
    model: str = ""
    since: datetime | None = None
    until: datetime | None = None
    change: Change | None = None


def diagnose(observations: Sequence[Observation], *, zone: tzinfo) -> list[Finding]:
    """Findings, strongest first, from observations, oldest first. Summaries give dates in `zone`."""
    window = _Window(observations)
    if window.failed in (0, window.everything):
        return []
    alike = _candidates(window)
    causes = _Search(window, [same[0] for same in alike.values()]).run()
    wording = _Wording(window, zone, explained=_union(cause.mask for cause in causes))
    findings = (wording.finding(cause, alike.get(cause.mask, [])) for cause in causes)
    return [finding for finding in findings if finding]


class _Spell(NamedTuple):
    """The samples of one host under one change."""

    mask: int
    host: str
    change: Change
    since: datetime
    until: datetime | None


class _Candidate(NamedTuple):
    kind: Kind
    subject: str
    mask: int
    spells: tuple[_Spell, ...] = ()
    dip: bool = False  # a drop that has ended

    @property
    def lost(self) -> bool:
        return bool(self.spells) and self.spells[0].change.lost

    @property
    def handicap(self) -> float:
        if self.kind == "capability":
            return HANDICAP["loss" if self.lost else "change"]
        return HANDICAP["dip" if self.dip else self.kind]


class _Window:
    """The observations as bit masks: bit i stands for the i-th oldest."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.times = [observation.occurred_at for observation in observations]
        self.everything = (1 << len(observations)) - 1
        self.failed = 0
        self.settings: dict[tuple[str, str, frozenset[Change]], int] = defaultdict(int)
        for index, (_, success, host, model, changes) in enumerate(observations):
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
        return self.times[_lowest(mask)]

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


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _bits(mask: int, *, near: int, reach: int) -> Iterator[int]:
    mask &= (-1 << max(near - reach, 0)) & ((2 << (near + reach)) - 1)
    while mask:
        yield _lowest(mask)
        mask &= mask - 1


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def _candidates(window: _Window) -> dict[int, list[_Candidate]]:
    """Every explanation to try, by the samples it covers. Of those that cover the same, the plainest is first."""
    found = [*_named("host", window.hosts), *_named("model", window.models), *_capabilities(window), *_drops(window)]
    alike = defaultdict(list)
    for candidate in sorted(found, key=lambda each: (each.handicap, len(each.spells), each.kind, each.subject)):
        if candidate.mask != window.everything:
            alike[candidate.mask].append(candidate)
    return alike


def _named(kind: Kind, masks: dict[str, int]) -> list[_Candidate]:
    # With only one name, the samples that give none probably ran there too.
    return [_Candidate(kind, name, mask) for name, mask in masks.items()] if len(masks) > 1 else []


def _capabilities(window: _Window) -> Iterator[_Candidate]:
    related = defaultdict(list)
    for spell in sorted(_spells(window), key=lambda each: (each.change.at, each.change.snapshot_id)):
        related[spell.change.capability, spell.change.lost].append(spell)
        yield _Candidate("capability", spell.change.capability, spell.mask, (spell,))
    for (capability, lost), spells in related.items():
        # One cause may strike many hosts: all the losses together, or each host's latest upgrade.
        together = tuple(spells if lost else {spell.host: spell for spell in spells}.values())
        if len(together) > 1:
            yield _Candidate("capability", capability, _union(spell.mask for spell in together), together)


def _spells(window: _Window) -> Iterator[_Spell]:
    carriers: dict[tuple[str, Change], int] = defaultdict(int)
    for (host, _, changes), mask in window.settings.items():
        for change in changes if host else ():
            carriers[host, change] |= mask
    for (host, change), mask in carriers.items():
        since, until, on_host = window.first(mask), window.last(mask), window.hosts[host]
        # Take what a filter by host and time selects, so that the link shows the very samples that were tested.
        selected = on_host & window.between(since, until)
        yield _Spell(selected, host, change, since, until if until < window.last(on_host) else None)


def _drops(window: _Window) -> Iterator[_Candidate]:
    """A coarse grid of periods: trying every sample would be slow, and would raise the bar for nothing."""
    count, distance = len(window.times), 3
    while distance <= count // 2:
        for first in (distance, count - distance):
            yield _Candidate("drop", "", window.period(first, count - 1))
        distance += 1 + distance // 4
    for width in (count // 4, count // 8, count // 16):
        for first in range(width // 2, count - width, width // 2) if width >= 4 else ():
            yield _Candidate("drop", "", window.period(first, first + width - 1), dip=True)


class _Search:
    """Stepwise selection. Each candidate is judged given the causes already found, so that one cause shows once."""

    def __init__(self, window: _Window, candidates: list[_Candidate]) -> None:
        self.window = window
        self.candidates = candidates
        tried = Counter(candidate.kind for candidate in candidates)
        self.needed = {kind: threshold(ALPHA, count) for kind, count in tried.items()}

    def run(self) -> list[_Candidate]:
        causes: list[_Candidate] = []
        for _ in range(MOST_FINDINGS):
            best = self._best(causes)
            if best is None:
                break
            causes.append(best)
            # An early choice may have been only a stand-in for the later ones.
            for cause in causes[:-1]:
                if self._strength(cause, causes) < self.needed[cause.kind]:
                    causes.remove(cause)
        return sorted(causes, key=lambda cause: -self._strength(cause, causes))

    def _strength(self, cause: _Candidate, causes: list[_Candidate]) -> float:
        groups = split(self.window.everything, (other.mask for other in causes if other is not cause))
        return self._z(cause.mask, groups)

    def _best(self, causes: list[_Candidate]) -> _Candidate | None:
        groups = split(self.window.everything, (cause.mask for cause in causes))
        # One drop at most: a slow decline would otherwise show as several.
        dropped = any(cause.kind == "drop" for cause in causes)
        tried = (each for each in self.candidates if not (dropped and each.kind == "drop"))
        scored = ((self._z(each.mask, groups), each) for each in tried)
        passed = [(z, each) for z, each in scored if z >= self.needed[each.kind]]
        contenders = [(z, each) for z, each in passed if each.kind != "drop"]
        contenders += self._best_drops(passed, groups)
        return max(contenders, key=lambda pair: pair[0] ** 2 / 2 - pair[1].handicap)[1] if contenders else None

    def _best_drops(self, passed: list[tuple[float, _Candidate]], groups: list[int]) -> list[tuple[float, _Candidate]]:
        """The best lasting drop and the best dip, dated exactly. That is slow, so those far behind are left out."""
        within_reach = 0.75 * max((z for z, _ in passed), default=0.0)
        close = sorted((z, each) for z, each in passed if each.kind == "drop" and z >= within_reach)
        best = {each.dip: each for _, each in close}
        drops = (self._sharpen(rough, groups) for rough in best.values())
        return [(self._z(drop.mask, groups), drop) for drop in drops if not drop.dip or self._fell(drop.mask, groups)]

    def _sharpen(self, rough: _Candidate, groups: list[int]) -> _Candidate:
        """Move the edges of a period to the nearby runs of failures that fit best."""
        window, failed, size = self.window, self.window.failed, rough.mask.bit_count()
        first, last = _lowest(rough.mask), rough.mask.bit_length() - 1
        reach = min(size, len(window.times) - size) // 2 + 1
        starts = [first, *_bits(failed & ~(failed << 1), near=first, reach=reach)]
        first = max((at for at in starts if at <= last), key=lambda at: self._z(window.period(at, last), groups))
        if rough.dip:
            ends = [last, *_bits(failed & ~(failed >> 1), near=last, reach=reach)]
            last = max((at for at in ends if at >= first), key=lambda at: self._z(window.period(first, at), groups))
        began = window.times[first].astimezone(UTC).isoformat().replace("+00:00", "Z")
        return _Candidate("drop", began, window.period(first, last), dip=window.times[last] < window.times[-1])

    def _fell(self, mask: int, groups: list[int]) -> bool:
        """Whether a period is clearly worse than the time before it. A poor start that got better is no drop."""
        so_far = (1 << mask.bit_length()) - 1
        return self._z(mask, [group & so_far for group in groups]) >= threshold(ALPHA, 1)

    def _z(self, mask: int, groups: list[int]) -> float:
        return excess(mask, failed=self.window.failed, groups=groups)


@dataclass(frozen=True)
class _Wording:
    window: _Window
    zone: tzinfo
    explained: int

    def finding(self, cause: _Candidate, alike: list[_Candidate]) -> Finding | None:
        against = self._against(cause)
        if not against:
            return None
        ending = f", against {against}.{_doubt(cause, alike)}"
        if cause.kind == "capability":
            return self._capability(cause, ending)
        # A host or a model has a `since` too, because the domain may have samples older than these.
        name, count, since = cause.subject, self._count(cause.mask), self.window.first(cause.mask)
        if cause.kind == "host":
            return Finding("host", name, f"{count} succeeded on {name}{ending}", host=name, since=since)
        if cause.kind == "model":
            return Finding("model", name, f"{count} succeeded with {name}{ending}", model=name, since=since)
        until = self.window.last(cause.mask) if cause.dip else None
        when = f"from {self._minute(since)} to {self._minute(until)}" if until else f"since {self._minute(since)}"
        return Finding("drop", name, f"{count} succeeded {when}{ending}", since=since, until=until)

    def _capability(self, cause: _Candidate, ending: str) -> Finding:
        # A filter names one host, so the finding leads with the spell that has the most failures.
        lead = max(cause.spells, key=lambda spell: (spell.mask & self.window.failed).bit_count())
        summary = f"{self._count(lead.mask)} succeeded on {lead.host} {self._when(lead)}"
        if rest := cause.mask & ~lead.mask:
            hosts = _listed(spell.host for spell in cause.spells if spell is not lead)
            event = "it was also lost" if cause.lost else "it also changed"
            summary += f", and {self._count(rest)} when {event} on {hosts}"
        return Finding(
            "capability", cause.subject, summary + ending, lead.host, "", lead.since, lead.until, lead.change
        )

    def _when(self, spell: _Spell) -> str:
        name, day = _spoken(spell.change.capability), self._day(spell.change.at)
        event = f"it lost {name} on {day}" if spell.change.lost else f"{name} changed on {day}"
        return f"after {event} (until {self._day(spell.until)})" if spell.until else f"since {event}"

    def _against(self, cause: _Candidate) -> str:
        """The rate to compare with. A worse cause may drag all the rest below this one: then leave that out."""
        plain = "before" if cause.kind == "drop" and not cause.dip else "otherwise"
        for left_out, words in ((cause.mask, plain), (self.explained, "where no finding applies")):
            rest = self.window.everything & ~left_out
            if rest and self.window.rate(rest) > self.window.rate(cause.mask):
                return f"{100 * self.window.successes(rest) // rest.bit_count()}% {words}"
        return ""

    def _count(self, mask: int) -> str:
        return f"{self.window.successes(mask):,} of {mask.bit_count():,}"

    def _minute(self, time: datetime) -> str:
        return f"{self._day(time)} at {time.astimezone(self.zone):%H:%M}"

    def _day(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        same_year = local.year == self.window.times[-1].astimezone(self.zone).year
        return f"{local.day} {local:%B}" + ("" if same_year else f" {local.year}")


def _doubt(cause: _Candidate, alike: list[_Candidate]) -> str:
    """Name the other explanations that cover exactly the same samples."""
    rivals = [
        _rival(other)
        for other in alike
        if other.kind != "drop"
        and (other.kind, other.subject) != (cause.kind, cause.subject)
        # Every host has old upgrades behind it: they are worth naming only beside another change.
        and (other.kind != "capability" or other.lost or cause.kind == "capability")
    ]
    return f" These samples cannot tell that apart from {_listed(rivals)}." if rivals else ""


def _rival(candidate: _Candidate) -> str:
    if candidate.kind == "capability":
        return f"the {'loss' if candidate.lost else 'change'} of {_spoken(candidate.subject)}"
    return f"the {candidate.kind} {candidate.subject}"


def _spoken(capability: str) -> str:
    kind, _, name = capability.partition(":")
    return f"the {kind} {name}" if kind in ("skill", "tool", "node") else capability.removeprefix("binary:")


def _listed(names: Iterable[str]) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > 4:
        shown[3:] = [f"{len(shown) - 3} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]

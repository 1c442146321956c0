"""How far one rival is ahead of another on the same kind of work, with a 95% interval.

This is a regression of each unit's rate on the rival, with an intercept for each match. Where every match has one unit
on each side, the regression is the paired t-test.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

# Where samples name no task or session, neighbours in time stand in: 10 in a domain for a task, and 20 for a session.
_NEIGHBOURS_A_UNIT = 10
_NEIGHBOURS_A_SITTING = 20
_FEWEST_GUESSED_SITTINGS = 3  # Two sittings say too little about the spread between sittings.
_MOST_GUESSED_SITTINGS = 12  # A long history gets longer sittings, which allows for long spells of luck.

_Z = 1.959964
_FEWEST_DEGREES = 2.9  # This takes four shared tasks, or three sessions a side. With fewer, luck can look unanimous.
# Shared tasks must be this share of the smaller side's units, so that a chance overlap cannot stand for a whole domain.
_FEWEST_SHARED = 0.1
_TINY = 1e-9


class Attempt(NamedTuple):
    domain: str
    task: str
    session: str
    success: bool
    cost: float | None = None
    tokens: float | None = None
    seconds: float | None = None


# A session's id, the number of a stretch of time that stands in for a session, or None for a task with no session.
Sitting = str | int | None


@dataclass(slots=True)
class Unit:
    """Samples that count once: a task's tries, else a session's samples in one domain, else neighbours in time."""

    samples: int = 0
    successes: int = 0
    sittings: dict[Sitting, tuple[int, int]] = field(default_factory=dict)  # (samples, successes) by sitting.

    @property
    def rate(self) -> float:
        return self.successes / self.samples

    def add(self, sitting: Sitting, success: bool) -> None:
        self.samples += 1
        self.successes += success
        samples, successes = self.sittings.get(sitting, (0, 0))
        self.sittings[sitting] = samples + 1, successes + success


Work = dict[str, dict[Hashable, Unit]]  # A rival's units, by domain and key. Only a task's key is a string.


def work_of(attempts: Sequence[Attempt]) -> Work:
    """Group one rival's attempts, which must be oldest first, into units."""
    loose = Counter(each.domain for each in attempts if not (each.task or each.session))
    loose_count = loose.total()
    sitting_size = max(_NEIGHBOURS_A_SITTING, loose_count // _MOST_GUESSED_SITTINGS)
    if round(loose_count / sitting_size) < _FEWEST_GUESSED_SITTINGS:
        sitting_size = max(1, loose_count)
    passed: Counter[str] = Counter()
    passed_count = 0
    work: Work = defaultdict(lambda: defaultdict(Unit))
    for domain, task, session, success, *_ in attempts:
        if task or session:
            work[domain][task or (session,)].add(session or None, success)
            continue
        unit = _stretch(passed[domain], loose[domain], _NEIGHBOURS_A_UNIT)
        work[domain][unit].add(_stretch(passed_count, loose_count, sitting_size), success)
        passed[domain] += 1
        passed_count += 1
    return {domain: dict(units) for domain, units in work.items()}


def _stretch(place: int, count: int, size: int) -> int:
    """Return the number of the stretch that holds `place`, with `count` places cut evenly into about `size` each."""
    return place * max(1, round(count / size)) // count


class Lead(NamedTuple):
    size: float
    margin: float | None  # Half the interval's width, or None if there are too few units.
    better: int
    worse: int
    matched_on: str  # What `better` and `worse` count: "task", "domain", or "" for some of each.

    @property
    def is_clear(self) -> bool:
        return self.margin is not None and self.size > self.margin


class _Match(NamedTuple):
    """Work that both rivals did: a shared task, or else a domain."""

    kind: str
    ours: Sequence[Unit]
    theirs: Sequence[Unit]
    difference: float
    weight: float

    @classmethod
    def of(cls, kind: str, ours: Sequence[Unit], theirs: Sequence[Unit]) -> "_Match":
        difference = _mean_rate(ours) - _mean_rate(theirs)
        return cls(kind, ours, theirs, difference, len(ours) * len(theirs) / (len(ours) + len(theirs)))


class _Term(NamedTuple):
    """A unit's part in the estimate."""

    unit: Unit
    is_ours: bool
    weight: float
    expected: float
    slack: float  # One minus the unit's leverage: the share of its variance that its residual still shows.
    coin_variance: float  # The variance that the unit's rate would have if its samples were independent.


def lead_of(ours: Work, theirs: Work) -> Lead | None:
    """Return our lead over the other rival, or None if the two share no domain."""
    matches = list(_matches(ours, theirs))
    if not matches:
        return None
    total = sum(match.weight for match in matches)
    size = sum(match.weight * match.difference for match in matches) / total
    kinds = {match.kind for match in matches}
    return Lead(
        size,
        _margin([term for match in matches for term in _terms(match, size, total)]),
        better=sum(match.difference > _TINY for match in matches),
        worse=sum(match.difference < -_TINY for match in matches),
        matched_on=kinds.pop() if len(kinds) == 1 else "",
    )


def _mean_rate(units: Sequence[Unit]) -> float:
    return sum(unit.rate for unit in units) / len(units)


def shared_tasks(sides: Sequence[Mapping[Hashable, Unit]]) -> list[str]:
    """Return the tasks that all these rivals did in one domain, or none if they are too few to stand for it."""
    shared = [key for key in sides[0] if isinstance(key, str) and all(key in units for units in sides)]
    return shared if len(shared) >= _FEWEST_SHARED * min(map(len, sides)) else []


def _matches(ours: Work, theirs: Work) -> Iterator[_Match]:
    for domain, units in ours.items():
        if others := theirs.get(domain):
            if shared := shared_tasks([units, others]):
                yield from (_Match.of("task", [units[task]], [others[task]]) for task in shared)
            else:
                yield _Match.of("domain", list(units.values()), list(others.values()))


def _terms(match: _Match, size: float, total: float) -> Iterator[_Term]:
    both = [*match.ours, *match.theirs]
    level = _mean_rate(both)
    for is_ours, units in ((True, match.ours), (False, match.theirs)):
        offset = is_ours - len(match.ours) / len(both)
        weight, expected, slack = abs(offset) / total, level + size * offset, 1 - 1 / len(both) - offset**2 / total
        for unit in units:
            yield _Term(unit, is_ours, weight, expected, slack, level * (1 - level) / unit.samples)


def _margin(terms: Sequence[_Term]) -> float | None:
    if any(term.slack < _TINY for term in terms):
        return None
    sides = [term for term in terms if term.is_ours], [term for term in terms if not term.is_ours]
    squares = sum(term.weight**2 for term in terms)
    degrees = min(squares**2 / sum(term.weight**4 / term.slack for term in terms), _session_degrees(sides))
    if degrees < _FEWEST_DEGREES:
        return None
    if any(isinstance(sitting, int) for term in terms for sitting in term.unit.sittings):
        degrees = max(_FEWEST_DEGREES, degrees / 2)  # Two guessed units may be halves of one real session.
    spreads = [(term.unit.rate - term.expected) ** 2 / term.slack for term in terms]
    variance = max(
        sum(term.weight**2 * spread for term, spread in zip(terms, spreads, strict=True)),
        # The estimate above can come out too small. Each floor below covers the case that is named beside it.
        squares * fmean(spreads),  # The smaller side has not failed yet.
        sum(term.weight**2 * term.coin_variance for term in terms),  # A run is stored with its failures spread evenly.
        max(term.weight**2 / term.unit.samples for term in terms),  # Every unit agrees.
    )
    return t_value(degrees) * math.sqrt(variance + max(0.0, sum(map(_shared_luck, sides))))


def _shared_luck(side: Sequence[_Term]) -> float:
    """Return the covariance between different units that were worked on in the same sitting."""
    totals: dict[Hashable, float] = defaultdict(float)
    shares: dict[Hashable, float] = defaultdict(float)
    own = 0.0
    for term in side:
        for sitting, (samples, successes) in term.unit.sittings.items():
            if sitting is not None:
                pull = term.weight * (successes - samples * term.expected) / term.unit.samples / term.slack
                totals[sitting] += pull
                shares[sitting] += term.weight * samples / term.unit.samples
                own += pull**2
    if len(totals) < 2:
        return 0.0
    # The estimate has absorbed each sitting's luck in proportion to its share, so scale up as a jackknife would.
    return sum((total / (1 - shares[sitting])) ** 2 for sitting, total in totals.items()) - own


def _session_degrees(sides: Sequence[Sequence[_Term]]) -> float:
    """Return Welch's degrees of freedom with sessions as the units, since 100 tasks in two sessions show little."""
    inverse_counts = []
    for side in sides:
        shares: dict[Hashable, float] = defaultdict(float)
        for place, term in enumerate(side):
            for sitting, (samples, _) in term.unit.sittings.items():
                shares[sitting if isinstance(sitting, str) else place] += term.weight * samples / term.unit.samples
        inverse_counts.append(sum(share**2 for share in shares.values()))
    return sum(inverse_counts) ** 2 / sum(each**3 / max(1 - each, _TINY) for each in inverse_counts)


def t_value(degrees: float) -> float:
    """Return Student's t at 97.5%, by its series in 1 / degrees, which is within 1% from three degrees up."""
    return _Z + 2.3723 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3 + 1.5895 / degrees**4

"""Testing whether one half of a trial does better than the other, in a way that may be read at any time.

Each session is a bet that its half, which a hash picked, predicts whether it beats the earlier sessions. If the lessons
change nothing, the bets are fair, however the work drifts or clusters. By Ville's inequality, the wealth then reaches
`PROOF` times its start in at most one trial out of `PROOF`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple

PROOF = 40
MOST_SESSIONS = 1000

# The high stakes suit long sessions, whose rates stray little from the mean.
_STAKES, _LARGEST_BET = (0.3, 0.5, 0.75, 1.5, 3, 6), 0.75
# A session is taken to be over once 3 others have begun since its latest result, or at its 20th result.
_NEWCOMERS, _LONGEST_SESSION = 3, 20

Conclusion = Literal["running", "helps", "hurts", "unclear"]
Split = tuple[int, int]  # Sessions in the half that is told, and in the other.


class Result(NamedTuple):
    session: str
    told: bool
    success: bool
    domain: object = None  # This is None in a trial of one domain.


class Weighing(NamedTuple):
    conclusion: Conclusion
    for_helps: float
    for_hurts: float


@dataclass
class _Session:
    told: bool
    samples: int = 0
    by_domain: dict[object, list[bool]] = field(default_factory=lambda: defaultdict(list))
    begun_before: int = 0  # How many sessions had begun when this session's latest result came.


def weigh(results: Iterable[Result]) -> Weighing:
    """Return the conclusion and its evidence. Pass results in order of arrival, so later ones never change a bet."""
    helps, hurts = [1.0] * len(_STAKES), [1.0] * len(_STAKES)
    earlier: dict[object, tuple[float, int]] = {None: (0.75, 1)}  # One imagined session gives the first bet a mean.
    for count, session in enumerate(_settled(results), 1):
        surprise = _lead(session, earlier) * (1 if session.told else -1)
        for n, stake in enumerate(_STAKES):
            bet = max(-_LARGEST_BET, min(stake * surprise, _LARGEST_BET))
            helps[n] *= 1 + bet
            hurts[n] *= 1 - bet
        if max(fmean(helps), fmean(hurts)) >= PROOF:
            return Weighing("helps" if fmean(helps) >= PROOF else "hurts", fmean(helps), fmean(hurts))
        if count == MOST_SESSIONS:
            return Weighing("unclear", fmean(helps), fmean(hurts))
    return Weighing("running", fmean(helps), fmean(hurts))


def _lead(session: _Session, earlier: dict[object, tuple[float, int]]) -> float:
    """Return how far the session's rate beats the mean of earlier sessions, and add it to their sums and counts.

    Each domain is compared with itself. Otherwise an agent that was told to skip a hard check would seem to do better.
    """
    lead = 0.0
    for domain, results in session.by_domain.items():
        rate, (total, count) = sum(results) / len(results), earlier.get(domain, (0, 0))
        lead += (rate - total / count) * len(results) if count else 0
        earlier[domain] = total + rate, count + 1
    return lead / session.samples


def _settled(results: Iterable[Result]) -> Iterator[_Session]:
    """Yield each session once, when it seems to be over. A bet that tracked later results could be read at a peak."""
    begun: set[str] = set()
    going: dict[str, _Session] = {}
    for name, told, success, domain in results:
        if name not in begun:
            begun.add(name)
            going[name] = _Session(told)
        if session := going.get(name):
            session.samples += 1
            session.by_domain[domain].append(success)
            session.begun_before = len(begun)
        for other, each in list(going.items()) if session else ():
            if each.samples == _LONGEST_SESSION or len(begun) - each.begun_before == _NEWCOMERS:
                yield going.pop(other)


def stands_out(some: Split, of: Split) -> bool:
    """Return whether the sessions that did something fall too unevenly between the halves to be chance.

    A thing that the halves do alike stands out in at most one trial of 20, however often it is asked.
    """
    rest = of[0] - some[0], of[1] - some[1]
    # Half of the stake is on a bet that suits a rare thing, and half on one that suits a common thing.
    best = max(_foretold(some), _foretold(some) + _foretold(rest)) - math.log(2)
    return best - max(_foretold(of), 0) >= math.log(PROOF / 2)


def _foretold(split: Split) -> float:
    """Return the logarithm of the wealth from betting on each session's half by the halves of those before it."""
    told, untold = split
    return sum(split) * math.log(2) + math.lgamma(told + 1) + math.lgamma(untold + 1) - math.lgamma(sum(split) + 2)

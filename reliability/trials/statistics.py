"""Testing whether one half of a trial does better than the other, in a way that may be read at any time.

Each session is a bet that its half, which a hash picked, predicts whether it beats the earlier sessions. If the lessons
change nothing, the bets are fair, however the work drifts or clusters. By Ville's inequality, the wealth then reaches
`PROOF` times its start in at most one trial out of `PROOF`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

PROOF = 40
MOST_SESSIONS = 1000

# The high stakes suit long sessions, whose rates stray little from the mean.
_STAKES, _LARGEST_BET = (0.3, 0.5, 0.75, 1.5, 3, 6), 0.75
# A session is taken to be over once 3 others have begun since its latest result, or at its 20th result.
_NEWCOMERS, _LONGEST_SESSION = 3, 20

Conclusion = Literal["running", "helps", "hurts", "unclear"]


class Result(NamedTuple):
    session: str
    told: bool
    success: bool


class Weighing(NamedTuple):
    conclusion: Conclusion
    for_helps: float
    for_hurts: float


@dataclass
class _Session:
    told: bool
    samples: int = 0
    successes: int = 0
    begun_before: int = 0  # How many sessions had begun when this session's latest result came.


def weigh(results: Iterable[Result]) -> Weighing:
    """Return the conclusion and its evidence. Pass results in order of arrival, so later ones never change a bet."""
    helps, hurts = [1.0] * len(_STAKES), [1.0] * len(_STAKES)
    total = 0.75  # Start with one imagined session, so that the first bet has a mean to compare with.
    for count, session in enumerate(_settled(results), 1):
        rate = session.successes / session.samples
        surprise = (rate - total / count) * (1 if session.told else -1)
        total += rate
        for n, stake in enumerate(_STAKES):
            bet = max(-_LARGEST_BET, min(stake * surprise, _LARGEST_BET))
            helps[n] *= 1 + bet
            hurts[n] *= 1 - bet
        if max(fmean(helps), fmean(hurts)) >= PROOF:
            return Weighing("helps" if fmean(helps) >= PROOF else "hurts", fmean(helps), fmean(hurts))
        if count == MOST_SESSIONS:
            return Weighing("unclear", fmean(helps), fmean(hurts))
    return Weighing("running", fmean(helps), fmean(hurts))


def _settled(results: Iterable[Result]) -> Iterator[_Session]:
    """Yield each session once, when it seems to be over. A bet that tracked later results could be read at a peak."""
    begun: set[str] = set()
    going: dict[str, _Session] = {}
    for name, told, success in results:
        if name not in begun:
            begun.add(name)
            going[name] = _Session(told)
        if session := going.get(name):
            session.samples += 1
            session.successes += success
            session.begun_before = len(begun)
        for other, each in list(going.items()) if session else ():
            if each.samples == _LONGEST_SESSION or len(begun) - each.begun_before == _NEWCOMERS:
                yield going.pop(other)

"""Simulated work whose samples go together. A sitting stays on one host, with one model and one label."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random
from typing import NamedTuple

from reliability.scoring.clustering import Origin


class Job(NamedTuple):
    origin: Origin
    chance: float
    tries: int = 1
    stops_at_success: bool = False


Sittings = Iterator[list[Job]]


def _chance(random: Random, rate: float, likeness: float) -> float:
    """From the beta distribution with that mean, under which two tries have that correlation."""
    spread = 1 / likeness - 1
    return random.betavariate(rate * spread, (1 - rate) * spread)


def independent(random: Random, rate: float) -> Sittings:
    while True:
        yield [Job(Origin(), rate)]


def retries(random: Random, rate: float) -> Sittings:
    """Each task is tried until it succeeds, eight times at most."""
    for number in count():
        yield [Job(Origin(f"task-{number}", f"session-{number}"), _chance(random, rate, 0.4), 8, True)]


def sessions(random: Random, rate: float) -> Sittings:
    """Sessions of ten tasks, some much harder than others."""
    for number in count():
        chance = _chance(random, rate, 0.3)
        yield [Job(Origin(f"task-{number}-{step}", f"session-{number}"), chance) for step in range(10)]


def epochs(random: Random, rate: float) -> Sittings:
    """Five tries of each task."""
    for number in count():
        yield [Job(Origin(f"task-{number}"), _chance(random, rate, 0.6), 5)]


def changing_mix(random: Random, rate: float) -> Sittings:
    """Ten tasks are in hand at a time. Each comes up five times on average, and then gives way to a new one."""
    new = (Job(Origin(f"task-{number}"), _chance(random, rate, 0.4)) for number in count())
    in_hand = [next(new) for _ in range(10)]
    while True:
        place = random.randrange(len(in_hand))
        yield [in_hand[place]]
        if random.random() < 1 / 5:
            in_hand[place] = next(new)


Work = Callable[[Random, float], Sittings]
CLUSTERED: list[Work] = [retries, sessions, epochs, changing_mix]

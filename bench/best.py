"""How often a comparison names a best, on made-up samples that cluster. Run it with `python -m bench.best`."""

import os
from collections.abc import Callable, Iterator
from itertools import count, islice
from random import Random

import django

Sample = tuple[str, str, str, bool]  # Domain, task, session and result.
Scenario = Callable[[Random, str, float], Iterator[Sample]]


def _chance(random: Random, rate: float) -> float:
    """One task's or session's own rate. Two samples that share it have a correlation of a third."""
    return random.betavariate(2 * rate, 2 * (1 - rate))


def independent(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    for n in count():
        yield "work", f"{rival}{n}", "", random.random() < rate


def retries(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    """Each task is tried until it succeeds, eight times at most."""
    for n in count():
        chance = _chance(random, rate)
        for _ in range(8):
            yield "work", f"{rival}{n}", "", (success := random.random() < chance)
            if success:
                break


def epochs(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    """Every rival has five tries at the same tasks, and its own knack for each."""
    for n in count():
        chance = _chance(random, rate)
        for _ in range(5):
            yield "work", f"task {n}", "", random.random() < chance


def sessions(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    for n in count():
        chance = _chance(random, rate)
        for _ in range(random.randint(5, 20)):
            yield "work", "", f"{rival}{n}", random.random() < chance


def sessions_across_domains(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    for _, task, session, success in sessions(random, rival, rate):
        yield f"domain {random.randrange(6)}", task, session, success


def sessions_of_shared_tasks(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    for n, (domain, _, session, success) in enumerate(sessions(random, rival, rate)):
        yield domain, f"task {n}", session, success


def uneven_domains(random: Random, rival: str, rate: float) -> Iterator[Sample]:
    """The first rival gets most of the hard domain's sessions."""
    for n in count():
        is_hard = random.random() < (0.75 if rival == "0" else 0.25)
        chance = _chance(random, rate - 0.35 * is_hard)
        for _ in range(5):
            yield "hard" if is_hard else "easy", "", f"{rival}{n}", random.random() < chance


SCENARIOS: list[Scenario] = [
    independent,
    retries,
    epochs,
    sessions,
    sessions_across_domains,
    sessions_of_shared_tasks,
    uneven_domains,
]


def bests(scenario: Scenario, rates: list[float], *, samples: int, named: bool, runs: int) -> list[str | None]:
    """The best of each run. Rivals are "0", "1" and so on. Unless `named`, their tasks and sessions are withheld."""
    from reliability.comparing.lead import Attempt
    from reliability.comparing.ranking import rank

    random = Random(1)

    def attempts(rival: str, rate: float) -> list[Attempt]:
        drawn = islice(scenario(random, rival, rate), samples)
        return [Attempt(domain, task * named, session * named, success) for domain, task, session, success in drawn]

    return [rank({f"{n}": attempts(f"{n}", rate) for n, rate in enumerate(rates)}).best for _ in range(runs)]


def main(runs: int = 1000) -> None:
    cases = [([0.7] * 2, 60), ([0.7] * 2, 200), ([0.7] * 5, 200), ([0.9, 0.6], 200)]
    print("| Samples |", " | ".join(f"{rates}, {samples} each" for rates, samples in cases), "|")
    for scenario in SCENARIOS:
        cells = []
        for rates, samples in cases:
            found = (bests(scenario, rates, samples=samples, named=named, runs=runs) for named in (True, False))
            cells.append(" / ".join(f"{1 - each.count(None) / runs:.1%}" for each in found))
        print("|", scenario.__name__.replace("_", " ").capitalize(), "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    main()

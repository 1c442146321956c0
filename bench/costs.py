"""How often Compare calls one of two equals cheaper, on made-up samples that cluster: `python -m bench.costs`."""

import os
from functools import cache
from itertools import islice
from random import Random

import django

from bench.best import SCENARIOS, Scenario
from bench.report import row, table


def share_called_cheaper(scenario: Scenario, *, runs: int, samples: int = 200, dearer: float = 1) -> float:
    """The share of runs that find a difference, when the first rival's prices are `dearer` times the second's.

    Costs are log-normal. A task, a session and a sample each have a factor, and a failure costs double.
    """
    from reliability.comparing.costs import differs, spending_of
    from reliability.comparing.lead import Attempt

    random = Random(1)

    def differ() -> bool:
        factor = cache(lambda name: random.lognormvariate(0, 0.5) if name else 1)
        attempts: dict[str, list[Attempt]] = {"0": [], "1": []}
        for rival, price in (("0", dearer), ("1", 1)):
            for domain, task, session, success in islice(scenario(random, rival, 0.7), samples):
                cost = price * factor(task) * factor(session) * random.lognormvariate(0, 0.5) * (2 - success)
                attempts[rival].append(Attempt(domain, task, session, success, cost=cost))
        spent = spending_of(attempts, "cost").values()
        return len(spent) == 2 and differs(*spent)

    return sum(differ() for _ in range(runs)) / runs


def main(runs: int = 1000) -> None:
    table("One is called cheaper", "Samples", "Equal, 60 each", "Equal, 200 each", "Half the price, 200 each")
    for scenario in SCENARIOS:
        cases = ((60, 1), (200, 1), (200, 2))
        shares = (
            share_called_cheaper(scenario, runs=runs, samples=samples, dearer=dearer) for samples, dearer in cases
        )
        row(scenario.__name__.replace("_", " ").capitalize(), *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    main()

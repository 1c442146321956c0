"""The cost of the context route beside that of another checkout: `python -m bench.context FOLDER`."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.load import median_ms
from bench.report import at_most, row, table
from bench.servers import selfmodel
from bench.workload import MAIN, outcome
from tests.live import ROOT
from tests.postgres import Postgres

_ROUTE = "/v1/context.md?host=host-1&sessionId=bench"
_LETTERS = str.maketrans("0123456789", "ghjklmnpqr")  # Digits would make them all one group.


def _failure(domain: str, number: int, *, alike: bool) -> dict[str, object]:
    word = str(number) if alike else str(number).translate(_LETTERS)
    return outcome(domain, success=False, failurePattern=f"timeout in job {word}", strategy="")


_SITES: dict[str, Callable[[int], dict[str, object]]] = {
    "100 lessons in 5 weak domains": lambda n: outcome(),
    "10,000 lessons of one shape": lambda n: _failure(MAIN, n, alike=True),
    "10,000 lessons, no two alike": lambda n: _failure(MAIN, n, alike=False),
    "The same in 20 domains": lambda n: _failure(f"domain-{n % 20}", n, alike=False),
    "The same in 200 domains": lambda n: _failure(f"domain-{n % 200}", n, alike=False),
}


def _measure(scratch: Path, url: str, other: Path) -> None:
    with ExitStack() as stack:
        sites = [
            stack.enter_context(selfmodel(scratch, url, command=[sys.executable, each / "manage.py"]))
            for each in (other, ROOT)
        ]
        for name, outcome_for in _SITES.items():
            batches = [[outcome_for(n) for n in range(start, start + 1000)] for start in range(0, 10_000, 1000)]
            theirs, ours = (site.new_agent(name.replace(",", "")) for site in sites)
            for batch in batches:
                for agent in (theirs, ours):
                    agent.fetch("/v1/self-model/outcomes", {"outcomes": batch})
            for site in sites:
                site.wait_until_assessed()
            requests = [(theirs, f"{_ROUTE}&brief=false"), (ours, f"{_ROUTE}&brief=false"), (ours, _ROUTE)]
            before, *after = median_ms(*(partial(agent.fetch, route) for agent, route in requests), runs=51)
            row(name, before, *after, *(at_most(each / before, 1.2) for each in after))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a checkout of the version to compare with")
    other = parser.parse_args().folder.absolute()
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for database, url in {"SQLite": "", "PostgreSQL": postgres.url}.items():
            table(f"Context, on {database}", "", "The other, ms", "Whole, ms", "Brief, ms", "Whole", "Brief")
            _measure(Path(scratch), url, other)


if __name__ == "__main__":
    main()

"""`python -m bench.bulk`: imports, exports, batches and single writes beside a release, on both databases."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from bench.growth import export
from bench.load import Target, hammer
from bench.report import at_least, figure, row, table
from bench.servers import Selfmodel, selfmodel
from bench.workload import live_batch, live_outcome, mostly_main, write_history
from tests.postgres import Postgres
from tests.releases.history import RELEASES, unpack

RELEASE = 2
SECONDS = 2  # Of each round of writes.
_OUTCOME = "/v1/self-model/outcome"

Work = Callable[[], float]  # It returns its rows a second.


class Race:
    """Times the release and this checkout in turn, so that a slow spell of the machine falls on both."""

    def __init__(self, scratch: Path, database: str, url: str, roots: set[int]) -> None:
        self._scratch, self._database, self._url, self._roots = scratch, database, url, roots

    @contextmanager
    def sites(self) -> Iterator[list[Selfmodel]]:
        command = sys.executable, self._scratch / "release" / "manage.py"
        with selfmodel(self._scratch, self._url, command=command) as old, selfmodel(self._scratch, self._url) as new:
            yield [old, new]

    def run(self, name: str, goal: float, works: Sequence[Work], rounds: int, rows: int = 0) -> None:
        turns = [[self._measure(work, rows) for work in works] for _ in range(rounds)]
        old, new = ([*map(statistics.median, zip(*own, strict=True))] for own in zip(*turns, strict=True))
        costs = f"{figure(old[1])}, {figure(new[1])}: {figure(old[1] / new[1])}×"
        row(f"{name}, {self._database}", old[0], new[0], at_least(new[0] / old[0], goal), costs)

    def _measure(self, work: Work, rows: int) -> tuple[float, float]:
        if rows:
            self._wait_for_quiet()
        began, used = time.perf_counter(), _processor_seconds(self._roots)
        rate = work()
        rows = rows or round(rate * (time.perf_counter() - began))
        return rate, (_processor_seconds(self._roots) - used) / rows * 1e6

    def _wait_for_quiet(self) -> None:
        """An import leaves its server background work, which must not count against what is timed next."""
        for _ in range(120):
            used = _processor_seconds(self._roots)
            time.sleep(0.5)
            if _processor_seconds(self._roots) - used < 0.1:
                return


def _processor_seconds(roots: set[int]) -> float:
    """User and system time of these processes and all that they have started."""
    parents, ticks = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            parents[int(folder.name)], ticks[int(folder.name)] = int(fields[1]), sum(map(int, fields[11:15]))
    total, generation = 0, roots
    while generation:
        total += sum(ticks[pid] for pid in generation)
        generation = {pid for pid, parent in parents.items() if parent in generation}
    return total / os.sysconf("SC_CLK_TCK")


def _files(race: Race, file: Path, rows: int, rounds: int) -> None:
    def importing(site: Selfmodel) -> float:
        return rows / site.import_file(file)[0]

    def exporting(site: Selfmodel) -> float:
        return rows / export(site, rows)[0]

    with race.sites() as sites:
        race.run("Import", 2, [partial(importing, site) for site in sites], 1, rows)
        race.run("Export", 3, [partial(exporting, site) for site in sites], min(rounds, 3), rows)


def _writes(race: Race, rounds: int) -> None:
    def rate(targets: Sequence[Target], path: str, body: Callable[[], object], rows: int = 1) -> float:
        return hammer(targets, path, body, seconds=SECONDS).per_second * rows

    with race.sites() as sites:
        teams = [site.new_agents_on_trial(17) for site in sites]
        race.run("Single, one key", 1, [partial(rate, own[:1] * 16, _OUTCOME, live_outcome) for own in teams], rounds)
        race.run("Single, 16 agents", 1, [partial(rate, own[1:], _OUTCOME, live_outcome) for own in teams], rounds)
        race.run("Batches", 1.2, [partial(rate, own[:1], f"{_OUTCOME}s", live_batch, 1000) for own in teams], rounds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bulk", description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="in the file that is imported and exported")
    parser.add_argument("--rounds", type=int, default=5, help="of each kind of write")
    parser.add_argument("--only", choices=["files", "writes"])
    parser.add_argument("--no-postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="selfmodel-bench-")))
        unpack(RELEASES[RELEASE], scratch / "release")
        races = [Race(scratch, "SQLite", "", {os.getpid()})]
        if not options.no_postgres:
            cluster = stack.enter_context(Postgres())
            postmaster = int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0])
            races.append(Race(scratch, "PostgreSQL", cluster.url, {os.getpid(), postmaster}))
        table("Rows a second", "", f"Release {RELEASE}", "Now", "Ratio", "Processor time a row in all, µs")
        for race in races:
            if options.only != "writes":
                file = write_history(scratch / "history.jsonl", options.rows, mostly_main)
                _files(race, file, options.rows, options.rounds)
            if options.only != "files":
                _writes(race, options.rounds)


if __name__ == "__main__":
    main()

"""What an import costs in each format, and what it costs the writes beside it."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from openpyxl import Workbook

from bench.load import Unavailable, seconds_for
from bench.report import at_most, row, table
from bench.servers import Selfmodel, selfmodel
from bench.workload import MAIN, outcome, write_history

SIZES = 20_000, 200_000
BESIDE = "It takes, s", "Writes", "The longest, ms (target: under 1,000)"
LIVE_SAMPLES, OLD_ROWS = 50_000, 100_000
_AT = "2026-01-01T00:00:00Z"
_COLUMNS = ("id", "domain", "success", "failurePattern")


def _listed(opening: str, items: Iterator[object], closing: str) -> Iterator[str]:
    """All on one line, which is the hardest to read in parts."""
    yield opening
    yield from ("," * bool(number) + json.dumps(item) for number, item in enumerate(items))
    yield closing


def _csv(size: int) -> Iterator[str]:
    yield ",".join(_COLUMNS) + "\n"
    for each in (outcome() for _ in range(size)):
        yield ",".join(str(each.get(name, "")) for name in _COLUMNS) + "\n"


def _junit(size: int) -> Iterator[str]:
    yield f'<testsuite timestamp="{_AT}">'
    for number in range(size):
        fault = '<failure message="wrong">a traceback</failure>' * (number % 3 == 0)
        yield f'<testcase classname="suite" name="test-{number}">{fault}</testcase>'
    yield "</testsuite>"


def _inspect(size: int) -> Iterator[str]:
    samples = ({"id": n, "epoch": 1, "scores": {"match": {"value": "ICC"[n % 3]}}} for n in range(size))
    header = json.dumps({"task": "suite", "model": "m", "created": _AT})
    return _listed(f'{{"status": "success", "eval": {header}, "samples": [', samples, "]}")


def _promptfoo(size: int) -> Iterator[str]:
    results = ({"id": f"result-{n}", "testIdx": n, "success": n % 3 > 0} for n in range(size))
    return _listed(f'{{"results": {{"timestamp": "{_AT}", "results": [', results, "]}}")


def _text(pieces: Callable[[int], Iterator[str]]) -> Callable[[Path, int], None]:
    def write(file: Path, size: int) -> None:
        with file.open("w") as opened:
            opened.writelines(pieces(size))

    return write


def _workbook(file: Path, size: int) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in _csv(size):
        sheet.append(line.strip().split(","))
    book.save(file)


_WRITERS = {
    "CSV": _text(_csv),
    "JSON list": _text(lambda size: _listed("[", (outcome() for _ in range(size)), "]")),
    "JUnit XML": _text(_junit),
    "Inspect JSON": _text(_inspect),
    "promptfoo": _text(_promptfoo),
    "Workbook": _workbook,
}


def import_formats(scratch: Path) -> None:
    columns = (f"{size:,} rows, {unit}" for size in SIZES for unit in ("s", "MB"))
    table("Each format, on SQLite", "", *columns, "Memory")
    for name, write in _WRITERS.items():
        costs = []
        for size in SIZES:
            write(scratch / "results", size)
            with selfmodel(scratch, "") as site:
                costs.append(site.import_file(scratch / "results"))
        row(name, *costs[0], *costs[1], at_most(costs[1][1] / costs[0][1], 1.2))


def import_beside_writes(scratch: Path, database: str, url: str) -> None:
    """The file's rows fall between those of a live domain, so every one of them is rescored."""
    table(f"Writes beside an import, on {database}", "", *BESIDE)
    with selfmodel(scratch, url) as site:
        site.import_file(write_history(scratch / "history.jsonl", LIVE_SAMPLES, lambda _: outcome(MAIN)))
        file = write_history(scratch / "history.jsonl", OLD_ROWS, lambda _: outcome(MAIN))
        write_during("Importing", site, lambda: site.import_file(file))
        write_during("Undoing it", site, lambda: _undo(site, 2))


def _undo(site: Selfmodel, import_id: int) -> None:
    site.person.fetch(f"/sources/imports/{import_id}/undo/", "")
    while not json.loads(site.agent.fetch(f"/v1/imports/{import_id}"))["ended"]:
        time.sleep(0.5)


def write_during(name: str, site: Selfmodel, work: Callable[[], object]) -> None:
    waits = []
    with ThreadPoolExecutor() as pool:
        working = pool.submit(seconds_for, work)
        while not working.done():
            waits.append(seconds_for(lambda: _write_until_taken(site)))
            time.sleep(0.02)
    row(name, working.result(), len(waits), max(waits) * 1000)


def _write_until_taken(site: Selfmodel) -> None:
    """A refusal counts as waiting."""
    while True:
        with suppress(Unavailable):
            site.agent.fetch("/v1/self-model/outcome", outcome(MAIN))
            return

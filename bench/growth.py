"""How the cost of each job grows with the data."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from bench.importing import BESIDE, write_during
from bench.load import median_ms, seconds_for
from bench.report import at_most, row, table
from bench.servers import Selfmodel, selfmodel
from bench.workload import MAIN, YEAR, mostly_main, outcome, write_history
from tests.forms import hidden_fields

SMALL, MEDIUM, LARGE = SIZES = 10_000, 100_000, 1_000_000
_OUTCOME = "/v1/self-model/outcome"


def grow(scratch: Path, database: str, url: str) -> None:
    with ExitStack() as stack:
        sites = {size: stack.enter_context(selfmodel(scratch, url)) for size in SIZES}
        table(f"Files, on {database}", "Rows", "Import, s", "Its peak memory, MB", "Export, s", "Server's peak, MB")
        for size, site in sites.items():
            file = write_history(scratch / "history.jsonl", size, mostly_main)
            row(size, *site.import_file(file), *export(site, size))

        table(f"Growth, on {database}", "", f"{SMALL:,} samples, ms", f"{LARGE:,} samples, ms", "Ratio")
        small, large = _jobs(sites[SMALL], SMALL), _jobs(sites[LARGE], LARGE)
        for name in small:
            before, after = median_ms(small[name], large[name])
            row(name, before, after, at_most(after / before, 1.5))

        table(f"Extremes, on {database}", "", "ms (target: under 1,000)", "Reply, kB")
        _time("All-time chart of 600,000 samples", partial(sites[LARGE].person.fetch, "/domains/1/chart/?range=all"))
        _time("Last page of them", partial(sites[LARGE].person.fetch, "/domains/1/?after=0-0"))
        _erase(sites[LARGE], database)
    _crowd(scratch, url, "2,000 domains", 40_000, lambda n: outcome(MAIN if n % 2000 == 0 else f"domain-{n % 2000}"))
    _crowd(scratch, url, "10,000 lessons", 10_000, lambda n: outcome(MAIN, success=False, failurePattern=f"fault {n}"))
    _fleet(scratch, url)


def export(site: Selfmodel, size: int) -> tuple[float, float]:
    memory = [site.process.memory_mb()]

    def download() -> None:
        with site.person.open("/agents/1/samples.csv") as reply:
            lines = 0
            while chunk := reply.read(8 * 1024 * 1024):
                lines += chunk.count(b"\n")
                memory.append(site.process.memory_mb())
        if lines != size + 1:
            raise RuntimeError(f"The export has {lines:,} lines.")

    return seconds_for(download), max(memory)


def _erase(site: Selfmodel, database: str) -> None:
    table(f"Writes beside an erasing among {LARGE:,} samples, on {database}", "", *BESIDE)
    site.agent.fetch(f"{_OUTCOME}s", {"outcomes": [outcome(MAIN, note="swordfish") for _ in range(1000)]})
    write_during("From 1,000 of them", site, partial(site.site.manage, "erase_text", given="swordfish"))


def _jobs(site: Selfmodel, size: int) -> dict[str, Callable[[], object]]:
    # Each correction is in the middle of the main domain's history. Ids ending in 1 belong to it.
    middle, sample_ids = (datetime.now(UTC) - YEAR / 2).isoformat(), itertools.count(size // 2 + 1, 10)
    site.agent.fetch(_OUTCOME, outcome(MAIN, id="late", occurredAt=middle))
    amendment = {"domain": MAIN, "id": "late", "amend": True}
    verdicts = ({"success": number % 2 == 0, "note": str(number)} for number in itertools.count())
    return {
        "Overview": partial(site.person.fetch, "/"),
        "Domain": partial(site.person.fetch, "/domains/1/"),
        "Audit": partial(site.person.fetch, "/audit/"),
        "Context": partial(site.agent.fetch, "/v1/context.md?host=host-1&brief=false"),
        "A write": lambda: site.agent.fetch(_OUTCOME, outcome(MAIN)),
        "A late write": lambda: site.agent.fetch(_OUTCOME, outcome(MAIN, occurredAt=middle)),
        "An amendment": lambda: site.agent.fetch(_OUTCOME, amendment | next(verdicts)),
        "A void": lambda: site.person.fetch(f"/domains/1/void/?sample={next(sample_ids)}", f"why=bench&newest={size}"),
    }


def _crowd(scratch: Path, url: str, name: str, size: int, outcome_for: Callable[[int], dict[str, object]]) -> None:
    with selfmodel(scratch, url) as site:
        site.import_file(write_history(scratch / "history.jsonl", size, outcome_for))
        row(f"{name}: until all are assessed (once; no target)", seconds_for(site.wait_until_assessed) * 1000, "")
        for page in ("/", "/audit/", "/domains/1/", "/domains/1/lessons/", "/prompt/"):
            _time(f"{name}: `{page}`", partial(site.person.fetch, page))
        for route in ("/v1/self-model", "/v1/context.md?brief=false", "/v1/context.md"):
            _time(f"{name}: `{route}`", partial(site.agent.fetch, route))
        _time(f"{name}: a write", lambda: site.agent.fetch(_OUTCOME, outcome(MAIN)))
        sheet = urlencode(hidden_fields(site.person.fetch("/audit/").decode()))
        finish = partial(site.person.fetch, "/audit/", sheet)
        row(f"{name}: finishing a review (once; no target)", seconds_for(finish) * 1000, "")


def _fleet(scratch: Path, url: str) -> None:
    with selfmodel(scratch, url) as site:
        for host in range(200):
            binaries = [{"name": f"tool-{n}", "version": "2" if n == host else "1"} for n in range(500)]
            site.agent.fetch("/v1/inventory/snapshots", {"host": f"host-{host}", "binaries": binaries})
        _time("200 hosts of 500 capabilities: `/hosts/`", partial(site.person.fetch, "/hosts/"))


def _time(name: str, request: Callable[[], bytes]) -> None:
    row(name, *median_ms(request, runs=7), len(request()) / 1000)

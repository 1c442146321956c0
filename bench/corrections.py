"""What big voids, merges and deletions cost, and what they cost the writes beside them."""

import json
import time
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from bench.importing import BESIDE, write_during
from bench.report import table
from bench.servers import Selfmodel, selfmodel
from bench.workload import MAIN, outcome, write_history

SAMPLES, DISTINCT_LESSONS, SNAPSHOTS = 20_000, 10_000, 100
_HOST = "doomed"


def correct_beside_writes(scratch: Path, database: str, url: str) -> None:
    """Each domain's samples fall between the others', so a merge rescores all of both."""
    table(f"Writes beside a correction, on {database}", "", *BESIDE)
    with selfmodel(scratch, url) as site:
        _fill(site, scratch / "history.jsonl")
        domains = json.loads(site.agent.fetch("/v1/self-model"))["domains"]
        main, other, noisy = (domains[name]["url"] for name in (MAIN, "other", "noisy"))

        def measure(label: str, address: str, **fields: object) -> None:
            write_during(label, site, partial(_correct, site, address, **fields))

        reopened = [outcome(MAIN, id=f"t{n}", amend=True) for n in range(1, 2 * SAMPLES, 2 * SAMPLES // 1000)]
        amend = partial(site.agent.fetch, "/v1/self-model/outcomes", {"outcomes": reopened})
        write_during(f"Amending 1,000 of {SAMPLES:,} samples in one batch", site, amend)
        measure(f"Voiding {DISTINCT_LESSONS:,} samples, each with its own lesson", f"{noisy}void/", newest=10**9)
        measure("Deleting that domain", f"{noisy}delete/", name="noisy")
        measure(f"Voiding {SAMPLES:,} samples", f"{other}void/", newest=10**9)
        measure("Restoring them", f"{other}unvoid/", newest=10**9)
        measure("Merging them into as many", f"{other}merge/", target=main.split("/")[2])
        measure(f"Deleting a host with those and {SNAPSHOTS} snapshots", "/hosts/1/delete/", name=_HOST)
        [site.agent] = site.new_agents_on_trial(1)
        measure(f"Deleting an agent with {2 * SAMPLES:,} samples", "/settings/agents/1/delete/", name="bench")


def _fill(site: Selfmodel, file: Path) -> None:
    for version in range(SNAPSHOTS):
        binaries = [{"name": f"tool-{number}", "version": str(version)} for number in range(100)]
        site.agent.fetch("/v1/inventory/snapshots", {"host": _HOST, "binaries": binaries})

    def of_either(number: int) -> dict[str, object]:
        return outcome(MAIN, id=f"t{number}") if number % 2 else outcome("other", host=_HOST)

    def distinct(number: int) -> dict[str, object]:
        return outcome("noisy", success=False, failurePattern=f"timeout in job {number}")

    site.import_file(write_history(file, 2 * SAMPLES, of_either))
    site.import_file(write_history(file, DISTINCT_LESSONS, distinct))


def _correct(site: Selfmodel, address: str, **fields: object) -> None:
    site.person.fetch(address, urlencode({"why": "a benchmark", **fields}))
    while b"is under way" in site.person.fetch("/"):
        time.sleep(0.5)

"""What erasing a text costs among a million samples, and what it costs the writes beside it."""

from functools import partial
from pathlib import Path

from bench.growth import LARGE
from bench.importing import write_during
from bench.report import table
from bench.servers import selfmodel
from bench.workload import mostly_main, write_history


def _with_secrets(number: int) -> dict[str, object]:
    return mostly_main(number) | {"note": f"hunter2 {'rare-secret' * (number % 10_000 == 0)}"}


def erase_beside_writes(scratch: Path, database: str, url: str) -> None:
    columns = "It takes, s", "Writes", "The longest, ms (target: under 1,000)"
    table(f"Writes beside an erasing among {LARGE:,} samples, on {database}", "", *columns)
    with selfmodel(scratch, url) as site:
        site.import_file(write_history(scratch / "history.jsonl", LARGE, _with_secrets))
        erase = partial(site.site.manage, "erase_text")
        write_during("A preview", site, partial(erase, "--dry-run", given="rare-secret"))
        write_during("From 100 samples", site, partial(erase, given="rare-secret"))
        write_during("From every sample", site, partial(erase, given="hunter2"))

"""The time of the pages that show mistakes, among 200,000 samples: `python -m bench.mistake_pages`."""

import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bench.load import median_ms
from bench.report import row, table
from bench.servers import selfmodel
from tests.postgres import Postgres

_SAMPLES, _SPAN = 200_000, timedelta(days=120)
_PAGES = ("/mistakes/", "/mistakes/?days=30", "/mistakes/?project=p3", "/mistakes/?q=broken", "/", "/audit/")


def _outcome(number: int, dice: random.Random, now: datetime) -> dict[str, object]:
    """Three in ten have one to three mistakes. A few rules are very common, and most failed tests are rare."""
    domain, session = ("lint", "types", "tests", "build")[number % 4], number // 12
    mistakes = [
        {"text": f"Test{''.join(dice.choices('ghjklmnp', k=4))} failed", "calls": dice.randint(1, 20)}
        if domain == "tests"
        else {"rule": f"R{int(dice.paretovariate(0.6)) % 500}", "text": f"`x{number}` is broken", "calls": 3}
        for _ in range(dice.randint(1, 3) if dice.random() < 0.3 else 0)
    ]
    return {
        "domain": domain,
        "success": True,
        "mistakes": mistakes,
        "sessionId": f"session-{session}",
        "labels": {"project": f"p{session % 10}"},
        "occurredAt": (now - _SPAN * (1 - number / _SAMPLES)).isoformat(),
    }


def _measure(scratch: Path, url: str) -> None:
    dice, now = random.Random(1), datetime.now(UTC)
    with selfmodel(scratch, url) as site:
        for start in range(0, _SAMPLES, 1000):
            batch = [_outcome(number, dice, now) for number in range(start, start + 1000)]
            site.agent.fetch("/v1/self-model/outcomes", {"outcomes": batch})
        site.wait_until_assessed()
        [commonest] = json.loads(site.agent.fetch("/v1/mistakes?limit=1"))["items"]
        for page in (*_PAGES, commonest["url"]):
            row(f"`{page}`", *median_ms(partial(site.person.fetch, page), runs=7))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for database, url in {"SQLite": "", "PostgreSQL": postgres.url}.items():
            table(f"Pages of mistakes, on {database}", "", "ms")
            _measure(Path(scratch), url)


if __name__ == "__main__":
    main()

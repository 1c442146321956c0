"""The made-up outcomes and metrics that the benchmark sends."""

import itertools
import json
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

YEAR = timedelta(days=365)
MAIN = "main"

_dice = random.Random(1)
_serial = itertools.count()


def outcome(domain: str = "", **fields: object) -> dict[str, object]:
    """With an id, a lesson, a host and a model. 60% succeed, so domains are weak and fill the prompt."""
    success = _dice.random() < 0.6
    return {
        "id": f"{_dice.getrandbits(128):032x}",
        "domain": domain or f"domain-{_dice.randrange(5)}",
        "success": success,
        "strategy" if success else "failurePattern": f"the lesson that came up as number {_dice.randrange(10)}",
        "host": f"host-{_dice.randrange(4)}",
        "model": f"model-{_dice.randrange(2)}",
        **fields,
    }


def metric() -> dict[str, object]:
    return {"key": "score", "value": _dice.random(), "step": next(_serial), "timestamp": time.time_ns() // 10**6}


def mostly_main(number: int) -> dict[str, object]:
    """Six samples in ten belong to one domain, and the rest to four others."""
    return outcome(MAIN if number % 10 < 6 else f"other-{number % 10}")


def write_history(file: Path, size: int, outcome_for: Callable[[int], dict[str, object]]) -> Path:
    """A JSON Lines file of outcomes, spread evenly over the past year."""
    start = datetime.now(UTC) - YEAR
    with file.open("w") as lines:
        for number in range(size):
            print(json.dumps({**outcome_for(number), "occurredAt": str(start + YEAR * number / size)}), file=lines)
    return file

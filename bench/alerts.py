"""How often alerts are false, and how soon true ones open: `python -m bench.alerts`."""

import argparse
from collections.abc import Iterator, Sequence
from datetime import UTC
from statistics import median
from typing import Any

from bench.histories import simulate
from bench.report import row, table
from bench.work import CLUSTERED
from reliability.alerts.rules import Cause, causes_of
from reliability.diagnosis.findings import Observation
from reliability.diagnosis.search import diagnose
from reliability.scoring.score import START, is_weak, next_score

HISTORY = 1000


def messages(samples: Sequence[Observation], *, skip: int = 0) -> Iterator[int]:
    """The places at which an alert opens, closes, opens again and so on.

    A closed alert is looked at after each failure, since no success opens one. An open one after every fifth sample.
    """
    score, cleared_at = START, None
    raised: list[Cause] = []
    for number, sample in enumerate(samples, 1):
        score = next_score(score, number, sample.success)
        if number <= skip or (number % 5 if raised else sample.success):
            continue
        history, weak, now = samples[max(0, number - HISTORY) : number], is_weak(score), sample.occurred_at
        causes = causes_of(
            history, diagnose(history, zone=UTC), weak=weak, raised=raised, cleared_at=cleared_at, now=now
        )
        if causes:
            yield from [] if raised else [number]
            raised = causes
        elif raised and not weak:
            raised, cleared_at = [], now
            yield number


def per_thousand(*, runs: int, seed: int, size: int = 2000, **history: Any) -> tuple[float, float]:
    """Alerts, and messages, for each 1,000 samples of a steady domain."""
    counts = [len(list(messages(simulate(f"{seed}/{n}", size=size, **history).observations))) for n in range(runs)]
    return 1000 * sum((count + 1) // 2 for count in counts) / (runs * size), 1000 * sum(counts) / (runs * size)


def samples_until_told(*, runs: int, seed: int, before: int = 300) -> float:
    """The median, when 90% falls to 50%."""
    delays = []
    for number in range(runs):
        good = simulate(f"{seed}/good/{number}", size=before + 200).observations
        poor = simulate(f"{seed}/poor/{number}", size=before + 200, rate=0.5).observations
        samples = good[:before] + [good[n]._replace(success=poor[n].success) for n in range(before, len(good))]
        delays.append(next(messages(samples, skip=before), len(samples)) - before)
    return median(delays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    runs, seed = options.runs, options.seed
    table("A steady domain, for each 1,000 samples", "", "Alerts", "Messages")
    row("90%", *per_thousand(runs=runs, seed=seed))
    row("85%", *per_thousand(runs=runs // 2, seed=seed, rate=0.85))
    row("75%, over 10,000 samples", *per_thousand(runs=max(1, runs // 10), seed=seed, rate=0.75, size=10_000))
    for work in CLUSTERED:
        row(f"90%, {work.__name__}", *per_thousand(runs=runs // 5, seed=seed, work=work))
    print(f"\nA fall from 90% to 50% is told after a median of {samples_until_told(runs=4 * runs, seed=seed)} samples.")


if __name__ == "__main__":
    main()

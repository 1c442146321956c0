"""How often the diagnosis finds a planted cause, and how often it invents one: `python -m bench.diagnosis`."""

import argparse
from collections import Counter
from datetime import UTC, datetime, timedelta
from math import prod
from random import Random
from statistics import median
from time import perf_counter
from typing import NamedTuple

from reliability.diagnosis import CapabilityChange, Finding, Observation, diagnose

START = datetime(2025, 5, 1, tzinfo=UTC)
STEP = timedelta(hours=1)
HOSTS = ("build-01", "build-02", "build-03", "build-04")
MODELS = ("large", "small")
DECOYS = ("git", "node", "jq", "curl", "make", "rsync", "pandoc", "sqlite3")
PLANTED_RATES = {"host": 0.55, "model": 0.65, "drop": 0.60, "capability": 0.20}
STEADY_RATES = (0.6, 0.7, 0.8, 0.9)


class HostPeriod(NamedTuple):
    host: str
    change: CapabilityChange
    samples: range


class Run(NamedTuple):
    observations: list[Observation]
    host: str
    model: str
    onset: int


def simulate(seed: str, *causes: str, rate: float = 0.9, size: int = 400) -> Run:
    """A history at a steady `rate`, but for the planted causes. Where two apply, each takes its toll."""
    random = Random(seed)
    bad_host, bad_model = random.choice(HOSTS), random.choice(MODELS)
    onset = random.randrange(size * 15 // 100, size * 85 // 100)
    periods = [period for host in HOSTS for period in _decoys(random, host, size)]
    if "capability" in causes:
        periods.append(_period(bad_host, "ffmpeg", True, range(onset, size)))
    snapshots: dict[frozenset[CapabilityChange], frozenset[CapabilityChange]] = {}
    observations = []
    for index in range(size):
        host, model = random.choice(HOSTS), random.choice(MODELS)
        applies = {
            "host": host == bad_host,
            "model": model == bad_model,
            "drop": index >= onset,
            "capability": host == bad_host and index >= onset,
        }
        chance = rate * prod(PLANTED_RATES[cause] / rate for cause in causes if applies[cause])
        changes = frozenset(period.change for period in periods if period.host == host and index in period.samples)
        changes = snapshots.setdefault(changes, changes)
        observations.append(Observation(START + index * STEP, random.random() < chance, host, model, changes))
    return Run(observations, bad_host, bad_model, onset)


def _decoys(random: Random, host: str, size: int) -> list[HostPeriod]:
    """Two harmless upgrades and two harmless losses, one of them fixed. Some predate the first sample."""
    names = random.sample(DECOYS, 4)
    starts = [random.randrange(-size // 10, size) for _ in names]
    ends = [size, size, size, random.randint(starts[3] + 1, size)]
    return [_period(host, names[i], i >= 2, range(starts[i], ends[i])) for i in range(4)]


def _period(host: str, binary: str, lost: bool, samples: range) -> HostPeriod:
    snapshot_id = samples.start * len(HOSTS) + HOSTS.index(host)
    return HostPeriod(
        host, CapabilityChange(f"binary:{binary}", lost, START + samples.start * STEP, snapshot_id), samples
    )


def names(finding: Finding, cause: str, run: Run) -> bool:
    """Whether the finding is the planted cause. A drop must be a lasting one, dated to a tenth of the history."""
    if finding.kind != cause:
        return False
    if cause == "drop":
        error = datetime.fromisoformat(finding.subject) - run.observations[run.onset].occurred_at
        return finding.until is None and abs(error) <= STEP * len(run.observations) / 10
    if cause == "capability":
        return (finding.subject, finding.host) == ("binary:ffmpeg", run.host)
    return finding.subject == (run.host if cause == "host" else run.model)


def measure(*causes: str, runs: int, seed: int, rate: float = 0.9) -> dict[str, float]:
    """The share of runs in which a planted cause came `first`, `all` were found, and something `else` was."""
    tally: Counter[str] = Counter()
    for number in range(runs):
        run = simulate(f"{seed}/{causes}/{rate}/{number}", *causes, rate=rate)
        right = [any(names(each, cause, run) for cause in causes) for each in diagnose(run.observations, zone=UTC)]
        tally["first"] += any(right[:1])
        tally["all"] += sum(right) >= len(causes)
        tally["else"] += not all(right)
    return {key: count / runs for key, count in tally.items()}


def milliseconds(*causes: str) -> float:
    timings = []
    for number in range(50):
        observations = simulate(f"timing/{number}", *causes, size=1000).observations
        began = perf_counter()
        diagnose(observations, zone=UTC)
        timings.append(perf_counter() - began)
    return 1000 * median(timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2025)
    options = vars(parser.parse_args())
    for cause in PLANTED_RATES:
        shares = measure(cause, **options)
        print(f"{cause}: first in {shares['first']:.1%}, something else reported in {shares['else']:.1%}")
    for rate in STEADY_RATES:
        print(f"steady {rate:.0%}: anything reported in {measure(rate=rate, **options)['else']:.1%}")
    for pair in (("capability", "model"), ("host", "model"), ("host", "drop")):
        print(f"{' and '.join(pair)}: both found in {measure(*pair, **options)['all']:.1%}")
    print(f"1,000 samples, no cause: {milliseconds():.1f} ms")
    for cause in PLANTED_RATES:
        print(f"1,000 samples, {cause}: {milliseconds(cause):.1f} ms")


if __name__ == "__main__":
    main()

"""Simulated histories of a domain, with or without a planted cause."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from math import prod
from random import Random
from typing import NamedTuple

from bench.work import Work, independent
from reliability.diagnosis.findings import CapabilityChange, Observation
from reliability.scoring.clustering import Origin

START = datetime(2025, 5, 1, tzinfo=UTC)
STEP = timedelta(hours=1)
HOSTS = ("build-01", "build-02", "build-03", "build-04")
MODELS = ("large", "small")
LABELS = ("prompt=v11", "prompt=v12")
DECOYS = ("git", "node", "jq", "curl", "make", "rsync", "pandoc", "sqlite3")
PLANTED_RATES = {"host": 0.55, "model": 0.65, "label": 0.65, "drop": 0.60, "rise": 0.55, "capability": 0.20}


class HostPeriod(NamedTuple):
    change: CapabilityChange
    samples: range


class Run(NamedTuple):
    observations: list[Observation]
    host: str
    model: str
    label: str
    onset: int


def simulate(
    seed: str,
    *causes: str,
    rate: float = 0.9,
    planted_rate: float | None = None,
    size: int = 400,
    work: Work = independent,
    named: bool = True,
) -> Run:
    """A history at a steady `rate`, but for the planted causes. Where two apply, each takes its toll.

    Unless `named`, the samples do not give their task or session.
    """
    random = Random(seed)
    bad_host, bad_model, bad_label = random.choice(HOSTS), random.choice(MODELS), random.choice(LABELS)
    onset = random.randrange(size * 15 // 100, size * 85 // 100)
    periods = {host: _decoys(random, host, size) for host in HOSTS}
    if "capability" in causes:
        periods[bad_host].append(_period(bad_host, "ffmpeg", True, range(onset, size)))

    def toll(index: int, host: str, model: str, label: str) -> float:
        applies = {
            "host": host == bad_host,
            "model": model == bad_model,
            "label": label == bad_label,
            "drop": index >= onset,
            "rise": index < onset,
            "capability": host == bad_host and index >= onset,
        }
        return prod((planted_rate or PLANTED_RATES[cause]) / rate for cause in causes if applies[cause])

    def observe() -> Iterator[Observation]:
        index = 0
        for jobs in work(random, rate):
            host, model, label = random.choice(HOSTS), random.choice(MODELS), random.choice(LABELS)
            for job in jobs:
                for _ in range(job.tries):
                    success = random.random() < job.chance * toll(index, host, model, label)
                    changes = frozenset(each.change for each in periods[host] if index in each.samples)
                    origin = job.origin if named else Origin()
                    yield Observation(START + index * STEP, success, host, model, changes, False, origin, (label,))
                    index += 1
                    if success and job.stops_at_success:
                        break

    return Run(list(islice(observe(), size)), bad_host, bad_model, bad_label, onset)


def _decoys(random: Random, host: str, size: int) -> list[HostPeriod]:
    """Two harmless upgrades and two harmless losses, one of them fixed. Some predate the first sample."""
    names = random.sample(DECOYS, 4)
    starts = [random.randrange(-size // 10, size) for _ in names]
    ends = [size, size, size, random.randint(starts[3] + 1, size)]
    return [_period(host, names[i], i >= 2, range(starts[i], ends[i])) for i in range(4)]


def _period(host: str, binary: str, lost: bool, samples: range) -> HostPeriod:
    snapshot_id = samples.start * len(HOSTS) + HOSTS.index(host)
    return HostPeriod(CapabilityChange(f"binary:{binary}", lost, START + samples.start * STEP, snapshot_id), samples)

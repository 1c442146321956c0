"""How often the diagnosis finds a planted cause, and how often it invents one: `python -m bench.diagnosis`."""

import argparse
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from itertools import product
from statistics import fmean, median
from time import perf_counter
from typing import Any

from bench.histories import PLANTED_RATES, STEP, Run, simulate
from bench.report import row, table
from bench.work import CLUSTERED, sessions
from reliability.diagnosis.findings import Finding
from reliability.diagnosis.search import diagnose
from reliability.scoring.evidence import WINDOW, Evidence

STEADY_RATES = (0.6, 0.7, 0.8, 0.9)


def names(finding: Finding, cause: str, run: Run) -> bool:
    """Whether the finding is the planted cause. A drop or rise must last, and be dated to a tenth of the history."""
    if finding.kind != cause:
        return False
    if cause in ("drop", "rise"):
        error = datetime.fromisoformat(finding.subject) - run.observations[run.onset].occurred_at
        return finding.until is None and abs(error) <= STEP * len(run.observations) / 10
    if cause == "capability":
        return (finding.subject, finding.host) == ("binary:ffmpeg", run.host)
    return finding.subject in (run.host, run.model, run.label)


def measure(*causes: str, runs: int, seed: int, **history: Any) -> dict[str, float]:
    """The share of runs in which a planted cause came `first`, `all` were found, and something `else` was."""
    tally: Counter[str] = Counter()
    for number in range(runs):
        run = simulate(f"{seed}/{causes}/{number}", *causes, **history)
        right = [any(names(each, cause, run) for cause in causes) for each in diagnose(run.observations, zone=UTC)]
        tally["first"] += any(right[:1])
        tally["all"] += sum(right) >= len(causes)
        tally["else"] += not all(right)
    return {key: count / runs for key, count in tally.items()}


def coverage(*, runs: int, seed: int, **history: Any) -> float:
    """How often the interval of 100 samples holds the rate of the whole long history."""
    samples = simulate(f"{seed}/coverage", size=runs * WINDOW, rate=0.75, **history).observations
    results, origins = [each.success for each in samples], [each.origin for each in samples]
    windows = (slice(start, start + WINDOW) for start in range(0, len(samples), WINDOW))
    rate, intervals = fmean(results), (Evidence.of(results[each], origins[each]) for each in windows)
    return fmean(each.low <= rate <= each.high for each in intervals)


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
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2026)
    options = vars(parser.parse_args())
    shares = partial(measure, **options)
    table("Independent samples", "Planted cause", "It comes first", "Something else is reported")
    for cause in PLANTED_RATES:
        found = shares(cause)
        row(cause, f"{found['first']:.1%}", f"{found['else']:.1%}")
    for rate in STEADY_RATES:
        row(f"none, at {rate:.0%}", "", f"{shares(rate=rate)['else']:.1%}")
    for pair in (("capability", "model"), ("host", "model"), ("host", "drop")):
        row(f"{' and '.join(pair)}, both found", f"{shares(*pair)['all']:.1%}", "")
    few = partial(shares, work=sessions, rate=0.8)
    table("40 sessions at 80%", "A host at 32% comes first", "With no cause, something is reported")
    row(f"{few('host', planted_rate=0.32)['first']:.1%}", f"{few()['else']:.1%}")
    nulls = list(product((400, 1000), (0.6, 0.9)))
    columns = (f"None: {size} at {rate:.0%}" for size, rate in nulls)
    table("Clustered samples", "Work", "Named", *columns, *PLANTED_RATES, "Interval")
    options["runs"] //= 2  # These histories are longer.
    shares = partial(measure, **options)
    for work, named in product(CLUSTERED, (True, False)):
        false = [shares(work=work, named=named, size=size, rate=rate)["else"] for size, rate in nulls]
        first = [shares(cause, work=work, named=named, size=1000)["first"] for cause in PLANTED_RATES]
        figures = [*false, *first, coverage(work=work, named=named, **options)]
        row(work.__name__, "yes" if named else "no", *(f"{share:.1%}" for share in figures))
    table("1,000 samples", "Cause", "ms")
    for causes in ([], *([cause] for cause in PLANTED_RATES)):
        row("".join(causes) or "none", milliseconds(*causes))


if __name__ == "__main__":
    main()

"""Selfmodel beside MLflow."""

import json
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from bench.load import Rate, Target, hammer, median_ms
from bench.report import at_least, at_most, row, table
from bench.servers import Mlflow, Selfmodel, mlflow, selfmodel
from bench.workload import MAIN, SPANS_PER_EXPORT, live_batch, live_outcome, metric, outcome, span_export, write_history
from tests.releases.history import RELEASES, unpack

ROUNDS, SECONDS = 5, 5
HISTORY = 100_000
_CATCHING_UP = 45  # Seconds for the background work that follows an import.
_MLFLOW_RUNS = "/api/2.0/mlflow/runs"


def compare(scratch: Path, databases: dict[str, str], mlflow_program: Path, *, with_release: bool) -> None:
    """`with_release` adds a column for the last release on each database, taking turns with this checkout."""
    sites = {name: partial(selfmodel, scratch, url) for name, url in databases.items()}
    if with_release:
        number = max(RELEASES)
        command = sys.executable, unpack(RELEASES[number], scratch / "release") / "manage.py"
        sites |= {f"{name}, release {number}": partial(site, command=command) for name, site in sites.items()}
    table("Beside MLflow", "", "MLflow", *sites, "Against MLflow")
    for measures in ([_writes, _footprint], [_history], [_spans]):
        with ExitStack() as stack:
            theirs = stack.enter_context(mlflow(scratch, mlflow_program))
            ours = [stack.enter_context(site()) for site in sites.values()]
            for measure in measures:
                measure(theirs, ours, scratch)


def _median_rates(*loads: Callable[..., Rate]) -> list[Rate]:
    for load in loads:
        load(seconds=1)
    rounds = [[load(seconds=SECONDS) for load in loads] for _ in range(ROUNDS)]
    return [Rate(*map(statistics.median, zip(*rates, strict=True))) for rates in zip(*rounds, strict=True)]


def _writes(theirs: Mlflow, ours: Sequence[Selfmodel], scratch: Path) -> None:
    run = theirs.new_run()
    teams = [site.new_agents_on_trial(17) for site in ours]
    singles = _median_rates(
        partial(hammer, [theirs.api] * 16, f"{_MLFLOW_RUNS}/log-metric", lambda: {"run_id": run, **metric()}),
        *(partial(hammer, [team[0]] * 16, "/v1/self-model/outcome", live_outcome) for team in teams),
        *(partial(hammer, team[1:], "/v1/self-model/outcome", live_outcome) for team in teams),
    )
    for agent, *_ in teams:
        if not all(json.loads(agent.fetch(path))["items"] for path in ("/v1/alerts", "/v1/self-model/trials")):
            raise RuntimeError("The writes led to no alert, or to no trial.")
    rates, p99s = zip(*singles[: -len(ours)], strict=True)
    apart = [rates[0], *(rate.per_second for rate in singles[-len(ours) :])]
    row("Single writes a second, 16 connections", *rates, _against(rates, 12, 5))
    row("Their p99, ms", *p99s, at_most(p99s[1] / p99s[0], 1))
    bare = _bare_commits_per_second(scratch)
    row(f"Share of bare SQLite's {bare:,.0f} commits a second", *(f"{rate / bare:.0%}" for rate in rates), "")
    row("Single writes a second, 16 agents", *apart, _against(apart, 8, 4))

    run = theirs.new_run()
    batches = _median_rates(
        partial(hammer, [theirs.api], f"{_MLFLOW_RUNS}/log-batch", partial(_metrics, run)),
        *(partial(hammer, team[:1], "/v1/self-model/outcomes", live_batch) for team in teams),
    )
    rows = [rate.per_second * 1000 for rate in batches]
    row("Rows a second in batches of 1,000", *rows, _against(rows, 2.5))


def _against(rates: Sequence[float], *goals: float) -> str:
    """MLflow's rate comes first, and then one for each database."""
    return "; ".join(at_least(rate / rates[0], goal) for rate, goal in zip(rates[1:], goals, strict=False))


def _spans(theirs: Mlflow, ours: Sequence[Selfmodel], scratch: Path) -> None:
    """MLflow stores every span. Selfmodel stores the one in ten that has a result, as a sample."""
    targets = [Target(theirs.api.port, {"x-mlflow-experiment-id": "0"}), *(site.agent for site in ours)]
    loads = (partial(hammer, [each], "/v1/traces", span_export, kind="application/x-protobuf") for each in targets)
    rates = [rate.per_second * SPANS_PER_EXPORT for rate in _median_rates(*loads)]
    for site in ours:
        if not json.loads(site.agent.fetch("/v1/self-model"))["domains"]:
            raise RuntimeError("The spans did not become outcomes.")
    row(f"Spans a second by OTLP, in exports of {SPANS_PER_EXPORT}", *rates, at_least(rates[1] / rates[0], 5))


def _metrics(run: str) -> object:
    return {"run_id": run, "metrics": [metric() for _ in range(1000)]}


def _bare_commits_per_second(scratch: Path) -> float:
    """One row a commit into a table with no index, flushed as ours are."""
    with closing(sqlite3.connect(scratch / "bare.sqlite3", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE bare (value)")
        deadline, commits = time.perf_counter() + SECONDS, 0
        while time.perf_counter() < deadline:
            commits += database.execute("INSERT INTO bare VALUES (1)").rowcount
    return commits / SECONDS


def _footprint(theirs: Mlflow, ours: Sequence[Selfmodel], scratch: Path) -> None:
    processes = [theirs.process, *(site.process for site in ours)]
    memory = [process.memory_mb() for process in processes]
    row("Memory of all processes after these writes, MB", *memory, at_most(memory[1] / memory[0], 0.5))
    starts = [statistics.median(process.restart_seconds() for _ in range(ROUNDS)) for process in processes]
    row("Start-up to the first answer, s", *starts, at_most(starts[1] / starts[0], 0.2))


def _history(theirs: Mlflow, ours: Sequence[Selfmodel], scratch: Path) -> None:
    run = theirs.new_run()
    for _ in range(HISTORY // 1000):
        theirs.api.fetch(f"{_MLFLOW_RUNS}/log-batch", _metrics(run))
    file = write_history(scratch / "history.jsonl", HISTORY, lambda _: outcome(MAIN))
    for site in ours:
        site.import_file(file)
    time.sleep(_CATCHING_UP)

    def page_and_chart(site: Selfmodel, query: str) -> None:
        site.person.fetch(f"/domains/1/{query}")
        site.person.fetch(f"/domains/1/chart/{query}")

    sampled = f"/ajax-api/2.0/mlflow/metrics/get-history-bulk-interval?run_ids={run}&metric_key=score&max_results=320"
    for name, query, goal in (("chart", "", 10), ("all-time chart", "?range=all", 5)):
        times = median_ms(partial(theirs.api.fetch, sampled), *(partial(page_and_chart, site, query) for site in ours))
        row(f"Domain page and {name} at {HISTORY:,} samples, ms", *times, at_least(times[0] / times[1], goal))

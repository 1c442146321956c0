"""A made-up month in the life of five agents, written through the same functions as real data."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from inventory.agents.registry import ensure_agent
from inventory.gaps.reporting import report_gap
from inventory.schemas import ReportedGap, SurveyItem, SurveyReport
from inventory.surveys.recording import record_survey
from reliability.models import Domain
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome
from selfmodel_site.management.demo_mistakes import make_mistakes
from selfmodel_site.management.demo_trials import run_trials

REPORTER = "demo"
DAYS = 30
HOSTS = ("build-01", "build-02", "laptop", "gpu-01")
MODELS = ("large-2", "small-1")
RATES = {"large-2": (0.012, 4.0), "small-1": (0.002, 1.5)}  # Dollars and seconds for a thousand tokens.
FAILING_HOST, LOST_DAYS_AGO = "build-02", 6
# The numbers of the tasks that fail, for each run.
BROKEN_EVAL_TASKS = ((9, 31, 44), (9, 31, 52), (2, 9, 14, 19, 25, 31, 37, 41, 46, 52, 55))
OWNERS = {"video-encoding": "media team", "database-migration": "data team", "code-review": "platform team"}
_SEED = 70  # This seed puts a domain in every section of the audit.


@dataclass(frozen=True)
class Work:
    domain: str
    samples: int
    rate: float
    failures: tuple[str, ...]
    strategies: tuple[str, ...]
    last_week_rate: float | None = None
    silent_days: int = 0


# fmt: off
WORK = {
    "atlas": (
        Work("video-encoding", 420, 0.94, ("output had no audio track", "picked a codec the player lacks"),
             ("probe the input before choosing a codec", "encode ten seconds first and play them")),
        Work("database-migration", 90, 0.5,
             ("migrated the schema without a dry run", "locked the orders table for 41 seconds",
              "locked the orders table for 95 seconds", "locked the orders table for 12 seconds"),
             ("copy production, rehearse, then migrate", "add the index concurrently")),
        Work("code-review", 260, 0.93, ("approved a change with no test",), ("run the tests before reading",)),
        Work("ci/cd", 180, 0.5, ("cached a stale lock file", "retried a flaky job until it passed"),
             ("key the cache on the lock file",), last_week_rate=0.98),
        Work("web-research", 240, 0.93, ("cited a page that it had not opened", "took a forum post for the docs"),
             ("open every source before citing it",), last_week_rate=0.45),
        Work("release-notes", 40, 0.95, ("listed a reverted change",), ("start from the merged pull requests",),
             silent_days=12),
        Work("pdf-extraction", 3, 0.1, ("read a scanned page as empty",), ("run OCR when a page has no text",)),
    ),
    "scout": (
        Work("code-review", 120, 0.62, ("commented on style and missed the bug",), ("read the failing test first",)),
        Work("data-cleaning", 100, 0.68, ("dropped rows with an empty field",), ("count the rows before and after",)),
        Work("web-research", 150, 0.94, ("stopped at the first result",), ("compare three sources",)),
    ),
    "harbor": (
        Work("ci/cd", 140, 0.96, ("deployed before the checks had ended",), ("wait for every required check",)),
        Work("code-review", 90, 0.92, ("missed a changed default",), ("read the diff of the settings",)),
        Work("database-migration", 60, 0.93, ("forgot the reverse migration",), ("migrate back and forth once",)),
        Work("release-notes", 50, 0.97, ("left out a breaking change",), ("search the commits for removals",)),
    ),
    "quill": (
        Work("data-cleaning", 80, 0.94, ("merged two customers of one name",), ("match on the id first",)),
        Work("pdf-extraction", 110, 0.91, ("lost a table that spans pages",), ("join tables by their headers",)),
        Work("release-notes", 70, 0.93, ("described an internal change",), ("write for those who upgrade",)),
        Work("web-research", 90, 0.95, ("quoted an outdated page",), ("check the date of each source",)),
    ),
}
# fmt: on


def fill() -> None:
    now, dice = timezone.now(), random.Random(_SEED)
    atlas = ensure_agent(name="atlas").pk
    for days_ago, host in [(d, h) for d in (DAYS + 1, 17, LOST_DAYS_AGO, 3, 0) for h in HOSTS]:
        if days_ago or host != "gpu-01":  # gpu-01 has stopped surveying, so it shows as stale.
            record_survey(agent_id=atlas, report=_survey(host, days_ago), at=now - timedelta(days_ago))
    for agent, kinds in WORK.items():
        agent_id = ensure_agent(name=agent).pk
        for work in kinds:
            ages = sorted((dice.uniform(work.silent_days, DAYS) for _ in range(work.samples)), reverse=True)
            outcomes = [_outcome(work, now, age, dice, on_hosts=agent_id == atlas) for age in ages]
            domain = record_outcomes(agent_id=agent_id, outcomes=outcomes, reporter=REPORTER)[0].domain
            Domain.objects.filter(pk=domain.pk).update(owner=OWNERS.get(work.domain, ""))
    for host in ("laptop", "build-01"):
        why = "the package mirror is not reachable from this network"
        gap = ReportedGap(host=host, what="install packages", why=why, occurred_at=now - timedelta(2))
        report_gap(agent_id=atlas, report=gap, reporter=REPORTER)
    for build, broken in enumerate(BROKEN_EVAL_TASKS):
        record_outcomes(agent_id=atlas, outcomes=_eval_run(build, broken, now), reporter=REPORTER)
    run_trials(now, REPORTER)
    make_mistakes(now, REPORTER)


def _eval_run(build: int, broken: tuple[int, ...], now: datetime) -> list[Outcome]:
    return [
        Outcome(
            domain="sql-questions",
            success=number not in broken,
            run=f"build {410 + build}",
            task=f"question {number}",
            labels={"prompt": f"v{11 + build}"},
            occurred_at=now - timedelta(len(BROKEN_EVAL_TASKS) - build),
        )
        for number in range(1, 61)
    ]


def _outcome(work: Work, now: datetime, days_ago: float, dice: random.Random, *, on_hosts: bool) -> Outcome:
    encoding = work.domain == "video-encoding"
    host = dice.choice(HOSTS[:2] if encoding else HOSTS[:3]) if on_hosts else ""
    crippled = encoding and host == FAILING_HOST and days_ago < LOST_DAYS_AGO
    rate = 0.1 if crippled else work.last_week_rate if work.last_week_rate and days_ago < 7 else work.rate
    success = dice.random() < rate
    failure = "ffmpeg: command not found" if crippled else dice.choice(work.failures)
    return Outcome(
        domain=work.domain,
        success=success,
        failure_pattern="" if success else failure,
        strategy=dice.choice(work.strategies) if success and dice.random() < 0.3 else "",
        missing="ffmpeg" if crippled and not success else "",
        occurred_at=now - timedelta(days_ago),
        host=host,
        model=(model := dice.choice(MODELS)),
        **_usage(model, random.Random(days_ago)),
    )


def _usage(model: str, dice: random.Random) -> dict[str, Any]:
    tokens, (dollars, seconds) = dice.randint(4_000, 20_000), RATES[model]
    return {"tokens": tokens, "cost": round(tokens * dollars / 1000, 4), "seconds": round(tokens * seconds / 1000, 1)}


def _survey(host: str, days_ago: int) -> SurveyReport:
    versions = {"git": "2.47.1", "python3": "3.12.8", "node": "22.12.0", "jq": "1.7.1", "curl": "8.11.1"}
    if host != FAILING_HOST or days_ago > LOST_DAYS_AGO:
        versions["ffmpeg"] = "7.1"
    if host == "build-01" and days_ago <= 17:
        versions["node"] = "24.1.0"
    if host == "gpu-01":
        versions["nvcc"] = "12.6"
    binaries = [SurveyItem(name=name, version=version, path=f"/usr/bin/{name}") for name, version in versions.items()]
    broken = "exits 127: its interpreter is gone" if host == "laptop" else ""
    binaries.append(SurveyItem(name="pip", version="24.3", path="/usr/bin/pip", available=not broken, detail=broken))
    lacks = "" if host == "gpu-01" else "needs a GPU"
    skills = [
        SurveyItem(name="pdf", description="Read and fill PDF files", produces="text"),
        SurveyItem(name="transcribe", description="Turn speech into text", available=not lacks, detail=lacks),
    ]
    tools = [SurveyItem(name="Bash", description="Run commands"), SurveyItem(name="Read", description="Read files")]
    return SurveyReport(host=host, skills=skills, tools=tools, nodes=[], binaries=binaries)

"""The background work that every server process takes part in."""

from functools import cache

from reliability.alerts.jobs import watch_domains
from reliability.alerts.notifications import announce_alerts
from reliability.alerts.runs import judge_runs
from reliability.channels.digest import queue_digests
from reliability.channels.jobs import forget_orphans, start_deliveries
from reliability.corrections.jobs import forget_corrections, work_on_corrections
from reliability.domains.stretches import store_stretches
from reliability.imports.jobs import drop_old_previews, work_on_imports
from reliability.telemetry.jobs import apply_new_rules, decide_overdue, forget_old
from reliability.trials.jobs import watch_trials
from selfmodel_common.background import Job, start_thread
from selfmodel_site.server.double_submits import forget_submissions
from selfmodel_site.server.limits import watch_limits
from selfmodel_site.storage.free_space import give_space_back

# Each dict is a thread's jobs. There are several threads, so that a long import delays no evaluation or message.
THREADS: list[dict[Job, float]] = [
    {work_on_imports: 0, drop_old_previews: 600, forget_old: 600, queue_digests: 60, store_stretches: 5},
    {work_on_imports: 0, give_space_back: 5},  # Reading a long file cannot give way, so two threads take imports.
    {work_on_corrections: 0, forget_corrections: 600, judge_runs: 1},
    {decide_overdue: 0, apply_new_rules: 0},
    {watch_domains: 0, announce_alerts: 0, watch_trials: 0},
    {watch_limits: 2, start_deliveries: 0, forget_orphans: 600, forget_submissions: 600},
]


@cache
def start_background() -> None:
    for jobs in THREADS:
        start_thread(jobs)

"""Threads for jobs that outlast a request. Jobs keep their state in the database, so any process can resume them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from django.db import connection

from selfmodel_common.shared.text import one_line
from selfmodel_common.transactions import is_outage

logger = logging.getLogger(__name__)

Job = Callable[[], bool | None]  # A job returns True if it has more to do at once.

_POLL_INTERVAL = 1  # Seconds.
_alarms: list[threading.Event] = []


def start_thread(jobs: Mapping[Job, float]) -> None:
    """Start a thread that runs the jobs in turn. `jobs` maps each job to the fewest seconds between its runs."""
    _alarms.append(alarm := threading.Event())
    threading.Thread(target=_work, args=(jobs, alarm), daemon=True).start()


def wake() -> None:
    """Make this process's threads look for work now, without waiting for their next poll."""
    for alarm in _alarms:
        alarm.set()


def _work(jobs: Mapping[Job, float], alarm: threading.Event) -> None:
    due = dict.fromkeys(jobs, time.monotonic())
    complaints: dict[Job, str] = {}
    while True:
        alarm.clear()
        for job, interval in jobs.items():
            if time.monotonic() >= due[job]:
                due[job] = time.monotonic() + interval
                complaints[job] = _run(job, complaints.get(job, ""), alarm)
        alarm.wait(_POLL_INTERVAL)


def _run(job: Job, last_complaint: str, alarm: threading.Event) -> str:
    try:
        if job():
            alarm.set()
    except Exception as error:
        connection.close()
        complaint = one_line(repr(error))
        if complaint != last_complaint:  # Log an error once, and not for each second of an outage.
            if is_outage(error):
                logger.warning("Background work is held up: %s", complaint)
            else:
                logger.exception("Background work failed")
        return complaint
    return ""

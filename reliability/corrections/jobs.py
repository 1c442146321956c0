"""Taking a correction through its steps.

Each step reads the correction afresh under the agent's lock, and commits together with its progress. So any process can
carry on after a kill, and two never do one step twice. The lease only keeps them from crowding out other writes.
"""

import math
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import connection
from django.utils import timezone

from inventory.agents.locking import writing
from inventory.agents.pacing import Pacer
from reliability.corrections import absorbing, deleting, moving
from reliability.corrections import totals as recounting
from reliability.diagnosis.assessments import outdate_assessment
from reliability.models import Correction, Domain
from selfmodel_common import background

Kind = Correction.Kind

LEASE = timedelta(seconds=5)
PAGE_PATIENCE = 2.0  # Seconds of work before a page answers, and leaves the rest to the background.
_SHIFT = 3.0  # Seconds of background work on one correction, before the next has its turn.
_KEPT_FOR = timedelta(days=1)

# Each deals with about as many items as it is told to, and returns whether that was the last of them.
_STEPS: dict[str, Callable[[Correction, int], bool]] = {
    Kind.VOID: recounting.void_some,
    Kind.RESTORE: recounting.void_some,
    Kind.MERGE: moving.merge_some,
    Kind.MERGE_LESSONS: absorbing.absorb_some,
    Kind.DELETE_DOMAINS: deleting.delete_some_of_domains,
    Kind.DELETE_HOST: deleting.delete_some_of_host,
    Kind.DELETE_AGENT: deleting.delete_some_of_agent,
}


def begin(agent_id: int, prepare: Callable[[], Correction]) -> Correction:
    """`prepare` commits with the first step, so a small correction is one transaction. It may be run again."""
    return Pacer(agent_id).turn(lambda size: take_step(prepare(), size))


def take_step(job: Correction, size: int) -> Correction:
    """Call it inside `writing`."""
    job.refresh_from_db(fields=Correction.STEP_FIELDS)
    if not job.ended_at:
        if _STEPS[job.kind](job, size):
            outdate_assessment(*job.domains.only("id"))
            job.domains.update(correction=None)
            job.ended_at = timezone.now()
        job.leased_until = timezone.now() + LEASE
        job.save(update_fields=Correction.STEP_FIELDS)
    return job


def finish(job: Correction) -> Correction:
    return _work_on(job, math.inf)


def finish_earlier(*domains: Domain) -> None:
    """For a caller that would rather wait than hear that a domain is busy."""
    for job in Correction.objects.filter(domains__in=domains).distinct():
        finish(job)


def finish_if_quick(job: Correction) -> bool:
    """For a page. Returns whether the correction has ended."""
    return bool(_work_on(job, PAGE_PATIENCE).ended_at)


def work_on_corrections() -> bool:
    """Background work: a shift on the one that has waited longest. Returns whether there was one."""
    under_way = Correction.objects.under_way().order_by("leased_until")
    for job in under_way.filter(leased_until__lte=timezone.now()):
        with writing(job.agent_id):
            # SQLite has one lock, so there all corrections take turns.
            rivals = under_way if connection.vendor == "sqlite" else under_way.filter(agent_id=job.agent_id)
            if rivals.filter(leased_until__gt=timezone.now()).exists():
                continue
            under_way.filter(pk=job.pk).update(leased_until=timezone.now() + LEASE)
        _work_on(job, _SHIFT)
        return True
    return False


def _work_on(job: Correction, seconds: float) -> Correction:
    pacer, deadline = Pacer(job.agent_id), time.monotonic() + seconds
    while not job.ended_at and time.monotonic() < deadline:
        pacer.turn(partial(take_step, job))
    if not job.ended_at:
        pacer.turn(lambda _: Correction.objects.filter(pk=job.pk).update(leased_until=timezone.now()))
        background.wake()
    return job


def forget_corrections() -> None:
    old = Correction.objects.filter(ended_at__lt=timezone.now() - _KEPT_FOR)
    if old.exists():
        with writing():
            old.only("id").delete()

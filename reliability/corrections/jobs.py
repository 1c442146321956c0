"""Running a correction until it is done or has failed, in the request that began it or in the background."""

import time
from datetime import timedelta
from functools import partial

from django.db import connection
from django.utils import timezone

from inventory.agents.leases import Lease, attempt, leased
from inventory.agents.locking import writing
from inventory.agents.pacing import Pacer
from inventory.models import AdminAction
from reliability.corrections import deleting, merging, rewording, voiding
from reliability.corrections.steps import Step, let_go, take_step
from reliability.domains.changes import SELFMODEL, Signature, log, refuse_busy
from reliability.models import Correction, Domain
from selfmodel_common import background
from selfmodel_common.errors import SEE_THE_LOG

Kind = Correction.Kind

PAGE_PATIENCE = 2.0  # Seconds of work before a page answers, and leaves the rest to the background.
_SHIFT = 3.0  # Seconds of background work on one correction, before the next correction has its turn.
_KEPT_FOR = timedelta(days=1)

STEPS: dict[str, Step] = {
    Kind.VOID: voiding.void_some,
    Kind.RESTORE: voiding.void_some,
    Kind.MERGE: merging.merge_some,
    Kind.MERGE_LESSONS: rewording.absorb_some,
    Kind.DELETE_DOMAINS: deleting.delete_some_of_domains,
    Kind.DELETE_HOST: deleting.delete_some_of_host,
    Kind.DELETE_AGENT: deleting.delete_some_of_agent,
}
DELETIONS = (Kind.DELETE_DOMAINS, Kind.DELETE_HOST, Kind.DELETE_AGENT)


def finish_if_quick(job: Correction) -> None:
    """Work for up to `PAGE_PATIENCE` seconds on a correction that this request has begun."""
    if not job.ended_at:
        _work_on(Lease(job), PAGE_PATIENCE)
        job.refresh_from_db(fields=Correction.STEP_FIELDS)


def work_on_corrections() -> bool:
    """Work for a few seconds on the correction that has waited longest. Return whether there was one."""
    under_way = Correction.objects.under_way()
    for job in under_way.filter(~leased()).order_by("leased_until"):
        if lease := Lease.claim(job, under_way, partial(_has_no_rival, job)):
            _work_on(lease, _SHIFT)
            return True
    return False


def _has_no_rival(job: Correction) -> bool:
    """Return whether the job may run now.

    An agent's corrections take turns, so that they leave room for other writes. On SQLite all corrections take turns.
    """
    rivals = Correction.objects.under_way().filter(leased())
    return not (rivals if connection.vendor == "sqlite" else rivals.filter(agent_id=job.agent_id)).exists()


def _work_on(lease: Lease[Correction], seconds: float) -> None:
    job, pacer, deadline = lease.job, Pacer(lease.job.agent_id), time.monotonic() + seconds

    def shift() -> None:
        lease.refresh()
        while not job.ended_at and time.monotonic() < deadline:
            pacer.turn(partial(take_step, lease, STEPS[job.kind]))
        if not job.ended_at:
            pacer.turn(lambda _: lease.release())
            background.wake()

    attempt(f"Correction {job.pk}", shift, give_up=partial(_fail, lease))


def _fail(lease: Lease[Correction]) -> None:
    """End the job as failed, log the failure, and put its domains back into use.

    That is safe because every step leaves the totals right. Domains that are half removed stay hidden.
    """
    job = lease.job
    with writing(job.agent_id):
        job.refresh_from_db(fields=Correction.STEP_FIELDS)
        lease.release(failed=True, ended_at=timezone.now())
        _log(job, f"{job.title} failed at {job.percent}%", Signature(SELFMODEL, SEE_THE_LOG))
        if job.kind in (Kind.VOID, Kind.RESTORE):
            voiding.correct_the_log(job)
        let_go(job.domains.staying())


def _log(job: Correction, action: str, signature: Signature) -> None:
    if job.kind in DELETIONS:
        AdminAction.objects.create(by=signature.by, action=action, why=signature.why)
    else:
        for domain in job.domains.staying():
            log(domain, action, signature)


def try_again(*, job: Correction, by: str) -> None:
    """Have the background carry on with a merge or deletion that failed. A second click changes nothing."""
    with writing(job.agent_id):
        if Correction.objects.unfinished().filter(pk=job.pk, failed=True).update(failed=False, ended_at=None):
            domains = Domain.objects.filter(agent=job.agent_id).staying()
            if job.kind == Kind.MERGE_LESSONS:
                domains = domains.filter(lessons=job.subject_id)
            elif job.kind != Kind.DELETE_HOST:
                domains = domains.filter(absorbed__correction=job)
            refuse_busy(domains)
            domains.update(correction=job)
            _log(job, f"{job.title} was tried again", Signature(by, ""))
    background.wake()


def forget_corrections() -> None:
    """Delete the corrections that ended over a day ago, unless they can still be tried again."""
    ended = Correction.objects.filter(ended_at__lt=timezone.now() - _KEPT_FOR)
    if (old := ended.exclude(pk__in=Correction.objects.unfinished())).exists():
        with writing():
            old.only("id").delete()

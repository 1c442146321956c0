"""Doing a void, merge or deletion in steps, each so short that no other write waits long."""

from collections.abc import Callable
from typing import Any

from django.utils import timezone

from inventory.agents.leases import Lease
from inventory.agents.pacing import Pacer
from reliability.diagnosis.assessments import outdate_assessment
from reliability.domains.changes import quoted, refuse_busy
from reliability.models import Correction, Domain, DomainQuerySet
from selfmodel_common.errors import Conflict

# A step takes the job and a rough number of items to deal with, and returns whether the job is finished.
Step = Callable[[Correction, int], bool]


def begin(agent_id: int, prepare: Callable[[], Correction], step: Step) -> Correction:
    """Commit `prepare` together with the first step, so that a small correction is one transaction.

    A transaction that takes too long is rolled back, so `prepare` and `step` must both be safe to run again.
    """
    return Pacer(agent_id).turn(lambda size: take_step(Lease(prepare()), step, size))


def hold(domains: DomainQuerySet, kind: Correction.Kind, title: str, **fields: Any) -> Correction:
    """Create a correction that is leased to this process, and reserve the domains for it. Call it inside `writing`."""
    refuse_busy(domains)
    if kind in (Correction.Kind.MERGE, Correction.Kind.DELETE_DOMAINS):
        _refuse_half_merged(domains)
    job = Lease.on_new(Correction(kind=kind, title=title, **fields)).job
    domains.update(correction=job)
    return job


def _refuse_half_merged(domains: DomainQuerySet) -> None:
    if target := Domain.objects.filter(pk__in=domains, absorbed__isnull=False).first():
        raise Conflict(f"A merge into {quoted(target.name)} failed half way. First try it again, on the overview.")


def take_step(lease: Lease[Correction], step: Step, size: int) -> Correction:
    """Commit one step together with its progress. Call it inside `writing`."""
    job = lease.job
    job.refresh_from_db(fields=Correction.STEP_FIELDS)
    if not job.ended_at:
        if step(job, size):
            let_go(job.domains.all())
            job.ended_at = timezone.now()
        lease.write(**{name: getattr(job, name) for name in Correction.STEP_FIELDS})
    return job


def let_go(domains: DomainQuerySet) -> None:
    """Release the domains from their correction, and mark their assessments as out of date."""
    outdate_assessment(*domains.only("id"))
    domains.update(correction=None)

"""Background work that assesses changed domains and keeps their alerts up to date."""

import time
from copy import copy
from datetime import timedelta
from functools import partial

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from inventory.agents.leases import Lease, attempt
from inventory.agents.locking import writing
from reliability.alerts.lifecycle import follow_incident
from reliability.diagnosis.assessments import Assessment, Breakdowns, claim, store_assessment, waiting_domains
from reliability.diagnosis.history import recent_history
from reliability.domains.changes import changing, settled
from reliability.models import Alert, Domain, DomainQuerySet, StoredAssessment
from selfmodel_common.errors import Conflict, NotFound

# The wait between assessments of a domain: short if its alert may open or close, and long otherwise.
_SOON, _AT_LEISURE = timedelta(seconds=2), timedelta(seconds=30)
_TURN = 0.15  # Seconds of work between rests, so that a busy site still has time for its writes.


def watch_domains() -> None:
    _close_for_inactive_domains()
    deadline = time.monotonic() + _TURN
    for domain in _due()[:100]:
        if time.monotonic() > deadline:
            break
        assess(domain)


def assess(domain: Domain) -> None:
    """Store the domain's assessment and update its alert, unless another process has got there first."""
    if lease := claim(domain):
        attempt(
            f"Assessing domain {domain.pk}",
            partial(_assess, lease, domain, lost_failures=domain.failure_count < lease.job.failure_count),
            give_up=partial(store_assessment, lease, domain, None, None),
        )


def _assess(lease: Lease[StoredAssessment], domain: Domain, *, lost_failures: bool) -> None:
    try:
        with settled(domain):
            history = recent_history(domain)
        assessment, breakdowns = Assessment.of(history, weak=domain.is_weak), Breakdowns.of(history)
        with changing(copy(domain)):  # Lock a copy, so that `domain` keeps the totals that were assessed.
            if history:
                store_assessment(lease, domain, assessment, breakdowns)
                follow_incident(domain, history, assessment.findings, lost_failures=lost_failures)
            else:
                lease.release()
    except (Conflict, NotFound):  # A correction has begun since the domain was read.
        lease.release()


def _due() -> DomainQuerySet:
    """Return the changed domains that are due for an assessment, the longest waiting first."""
    now, alerts = timezone.now(), Alert.objects.open().filter(domain=OuterRef("pk"))
    has_failed = ~Q(assessment__failure_count=F("sample_count") - F("success_count"))
    may_open = has_failed & ~Exists(alerts.filter(Q(news="") | Q(news_at__lte=now - _AT_LEISURE)))
    may_close = Exists(alerts) & ~Exists(Domain.objects.weak().filter(pk=OuterRef("pk")))
    is_outdated = Q(assessment__sample_count=0)
    is_due = (
        Q(assessment=None)
        | Q(assessment__claimed_at__lte=now - _AT_LEISURE)
        | Q(assessment__claimed_at__lte=now - _SOON) & (may_open | may_close | is_outdated)
    )
    longest_waiting = F("assessment__claimed_at").asc(nulls_first=True)
    free = waiting_domains().exclude(assessment__leased_until__gt=now)
    return free.filter(is_due).order_by(longest_waiting, "-last_sample_at")


def _close_for_inactive_domains() -> None:
    may_be_active = Domain.objects.active() | Domain.objects.exclude(correction=None)
    alerts = Alert.objects.open().exclude(Exists(may_be_active.filter(pk=OuterRef("domain"))))
    if alerts.exists():
        with writing():
            alerts.close("The domain was archived, or all its samples were voided or removed.")

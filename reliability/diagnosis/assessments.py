"""A domain's evidence, verdict and findings, which the background work stores so that pages need not compute them."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import F, Q
from django.utils import timezone
from pydantic import TypeAdapter

from inventory.agents.leases import Lease
from inventory.agents.locking import writing
from reliability.diagnosis.findings import Finding, Observation
from reliability.diagnosis.history import HISTORY, evidence_of, findings_for, recent_history
from reliability.models import Domain, DomainQuerySet, StoredAssessment
from reliability.scoring.evidence import WINDOW, Evidence, Repeats, Verdict, verdict_on

_MOST_RATED, _MOST_NAMED = 8, 50
_MOST_MADE_AFRESH = 20


@dataclass(frozen=True)
class Assessment:
    evidence: Evidence
    verdict: Verdict | None
    findings: list[Finding]
    until: datetime | None  # When the latest assessed sample occurred.
    repeats: Repeats | None = None

    @classmethod
    def of(cls, history: Sequence[Observation], *, weak: bool) -> "Assessment":
        latest, findings = history[-WINDOW:], findings_for(history)
        results, origins = [each.success for each in latest], [each.origin for each in latest]
        dated, explained = not any(each.undated for each in latest), any(each.ongoing for each in findings)
        verdict = verdict_on(results, weak=weak, origins=origins, dated=dated, explained=explained)
        repeats = Repeats.of([each.success for each in history], [each.origin for each in history])
        return cls(evidence_of(latest), verdict, findings, latest[-1].occurred_at if latest else None, repeats)

    @property
    def trouble(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.ongoing), None)


@dataclass(frozen=True)
class Breakdown:
    worst: list[tuple[str, Evidence]]  # Empty if no sample names a host or model, whichever this breakdown is by.
    others: int
    names: list[str]  # The names that a form field suggests.

    @classmethod
    def of(cls, history: Sequence[Observation], by: Literal["host", "model"]) -> "Breakdown":
        groups: dict[str, list[Observation]] = defaultdict(list)
        for observation in history:
            groups[getattr(observation, by)].append(observation)

        counts = {name: Evidence(len(own), sum(each.success for each in own)) for name, own in groups.items()}
        names = sorted(groups, key=lambda name: (counts[name].percent, name)) if any(groups) else []
        worst = [(name, counts[name]) for name in names[:_MOST_RATED]]
        return cls(worst, len(names) - len(worst), list(filter(None, names[:_MOST_NAMED])))


@dataclass(frozen=True)
class Breakdowns:
    sample_count: int
    since: datetime | None  # The oldest sample's time, set only if the domain may have older samples.
    by: dict[str, Breakdown]

    @classmethod
    def of(cls, history: Sequence[Observation]) -> "Breakdowns":
        since = history[0].occurred_at if len(history) == HISTORY else None
        return cls(
            len(history), since, {"host": Breakdown.of(history, "host"), "model": Breakdown.of(history, "model")}
        )


_FORMAT = TypeAdapter(Assessment)
_BREAKDOWNS_FORMAT = TypeAdapter(Breakdowns)


def waiting_domains() -> DomainQuerySet:
    """Return the domains that have changed since they were assessed, except any with a correction under way."""
    is_current = Q(assessment__sample_count=F("sample_count"), assessment__score=F("score"))
    changed = Domain.objects.active().filter(Q(assessment=None) | ~is_current, correction=None)
    return changed.select_related("assessment")


def claim(domain: Domain) -> Lease[StoredAssessment] | None:
    """Lease the domain's next assessment, unless another process has claimed it since the domain was read."""
    stored, now = getattr(domain, "assessment", None), timezone.now()
    with writing(domain.agent_id):
        if stored is None:
            is_free = Domain.objects.filter(pk=domain.pk, assessment=None).exists()
            return Lease.on_new(StoredAssessment(domain=copy(domain), claimed_at=now)) if is_free else None
        if lease := Lease.claim(stored, StoredAssessment.objects.filter(claimed_at=stored.claimed_at)):
            stored.domain = domain
            lease.write(claimed_at=now)
        return lease


def store_assessment(
    lease: Lease[StoredAssessment], domain: Domain, assessment: Assessment | None, breakdowns: Breakdowns | None
) -> None:
    """Store the assessment and end the lease. With no assessment, the domain is left alone until it changes again."""
    lease.release(
        sample_count=domain.sample_count,
        failure_count=domain.failure_count,
        score=domain.score,
        content=assessment and _FORMAT.dump_python(assessment, mode="json"),
        breakdowns=breakdowns and _BREAKDOWNS_FORMAT.dump_python(breakdowns, mode="json"),
        has_trouble=bool(assessment and assessment.trouble),
    )


def outdate_assessment(*domains: Domain) -> None:
    """Force a new assessment, since voiding one old sample and restoring another may change no count or score."""
    StoredAssessment.objects.filter(domain__in=domains).update(sample_count=0)


def stored_assessment(domain: Domain) -> Assessment | None:
    """Return the stored assessment, if any. This takes a query unless the domain was selected with `assessment`."""
    stored = getattr(domain, "assessment", None)
    return _FORMAT.validate_python(stored.content) if stored and stored.content else None


def current_diagnosis(domain: Domain) -> tuple[Assessment, Breakdowns]:
    """Return the stored assessment and breakdowns if they cover every sample, or else compute them now."""
    stored = stored_assessment(domain)
    if stored and _is_current(domain) and domain.assessment.breakdowns:
        return stored, _BREAKDOWNS_FORMAT.validate_python(domain.assessment.breakdowns)
    history = recent_history(domain)
    return Assessment.of(history, weak=domain.is_weak), Breakdowns.of(history)


class Assessments:
    """Assessments of domains as they stood at one time. A stored assessment is used wherever it fits."""

    def __init__(self, until: datetime) -> None:
        self._until = until
        self._given: dict[int, Assessment] = {}
        self._made = 0
        self.skipped: set[int] = set()  # The ids of the domains for which `approximate` had no assessment.

    def exact(self, domain: Domain, *, weak: bool) -> Assessment:
        if domain.pk not in self._given:
            stored = self._stored(domain)
            if stored is None or not _is_current(domain):
                stored = Assessment.of(recent_history(domain, self._until), weak=weak)
                self._made += 1
            self._given[domain.pk] = stored
        return self._given[domain.pk]

    def approximate(self, domain: Domain, *, weak: bool) -> Assessment | None:
        """Return the exact assessment until too many have been computed, and then a stale stored one or None."""
        if self._made < _MOST_MADE_AFRESH:
            return self.exact(domain, weak=weak)
        if stored := self._given.get(domain.pk) or self._stored(domain):
            self._given[domain.pk] = stored
        else:
            self.skipped.add(domain.pk)
        return stored

    def _stored(self, domain: Domain) -> Assessment | None:
        stored = stored_assessment(domain)
        return stored if stored and stored.until and stored.until < self._until else None


def _is_current(domain: Domain) -> bool:
    return (domain.assessment.sample_count, domain.assessment.score) == (domain.sample_count, domain.score)

"""The audit's scope and period, and the sorting of domains into sections by what happened to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from inventory.models import Agent
from reliability.diagnosis.assessments import Assessment, Assessments
from reliability.diagnosis.findings import Finding
from reliability.domains.samples import newest_first
from reliability.models import SILENT_AFTER, Domain, Review, Sample
from reliability.scoring.evidence import WINDOW, Evidence, Verdict, hides_a_poor_rate
from reliability.scoring.score import is_weak
from selfmodel_common.shared.text import fold

NOBODY = "(nobody)"
FIRST_PERIOD = timedelta(days=7)
# Without this minimum, a review held just after another would find every domain silent.
SHORTEST_SILENCE = timedelta(days=3)

SECTIONS = {
    "new": "Newly weak",
    "still": "Still weak",
    "finding": "Healthy score, with a finding",
    "hidden": "Healthy score, poor rate",
    "recovered": "Recovered",
    "silent": "Gone silent",
}


class Scope(NamedTuple):
    agent_id: int | None = None
    owner: str = ""  # A name, NOBODY, or empty for anyone.

    def holds(self, domain: Domain) -> bool:
        return self.agent_id in (None, domain.agent_id) and self.owner in ("", domain.owner or NOBODY)

    def reviews(self) -> QuerySet[Review]:
        """Return the reviews that a period may start from: each covered the whole scope up to when it was held."""
        covering = Review.objects.filter(Q(agent=None) | Q(agent=self.agent_id), owner__in=["", self.owner])
        return covering.filter(of_the_past=False).order_by("period_end", "id")


EVERYTHING = Scope()


class Period(NamedTuple):
    start: datetime
    end: datetime


def _start_of(day: date, *, days_later: int = 0) -> datetime:
    return timezone.make_aware(datetime.combine(day + timedelta(days_later), time()))


def period_of(since: date | None, until: date | None, scope: Scope = EVERYTHING) -> Period:
    """Return the period between two days. By default it runs from the last review, or else a week back, until now."""
    now = timezone.now()
    end = min(_start_of(until, days_later=1), now) if until else now
    if since:
        return Period(_start_of(since), end)
    reviewed = scope.reviews().filter(period_end__lt=end).only("period_end").last()
    return Period(reviewed.period_end if reviewed else end - FIRST_PERIOD, end)


@dataclass(frozen=True)
class Movement:
    """A domain at the start and at the end of the period."""

    domain: Domain
    then: float | None
    now: float
    last_sample_at: datetime
    results: list[bool]
    assessments: Assessments

    @property
    def weak(self) -> bool:
        return is_weak(self.now)

    @property
    def evidence(self) -> Evidence:
        """Return the plain counts. `assessment.evidence` has the interval that allows for clustering."""
        return Evidence(len(self.results), sum(self.results))

    @property
    def assessment(self) -> Assessment:
        return self.assessments.exact(self.domain, weak=self.weak)

    @property
    def verdict(self) -> Verdict | None:
        return self.assessment.verdict

    def section(self, period: Period) -> str | None:
        was_weak = self.then is not None and is_weak(self.then)
        if self.weak:
            return "still" if was_weak else "new"
        if was_weak:
            return "recovered"
        if self.is_silent(period):
            return "silent"
        if any(matters(finding, period) for finding in self.known_findings):
            return "finding"
        return "hidden" if hides_a_poor_rate(self.results) else None

    @property
    def known_findings(self) -> list[Finding]:
        """Return a healthy domain's findings, if it has been searched."""
        assessment = self.assessments.approximate(self.domain, weak=False)
        return assessment.findings if assessment else []

    def is_silent(self, period: Period) -> bool:
        return self.last_sample_at < min(period.start, period.end - SHORTEST_SILENCE)

    def is_long_silent(self, period: Period) -> bool:
        return self.last_sample_at < min(period.start, period.end - SILENT_AFTER)


def matters(finding: Finding, period: Period) -> bool:
    """Return whether the finding is ongoing, or ended within the period."""
    return finding.ongoing or (finding.until is not None and finding.until >= period.start)


def score_before(moment: datetime) -> Subquery:
    """Return a subquery that annotates each domain with its last score before the moment."""
    earlier = newest_first(Sample.objects.filter(domain=OuterRef("pk"), voided=False, occurred_at__lt=moment))
    return Subquery(earlier.values("score_after")[:1])


def _scores_at_start(period: Period, scope: Scope) -> dict[int, float | None]:
    """Return each domain's score at the start of the period, by domain id.

    If a review ended then, its stored scores are used, so that a failure which arrived late is still new to the team.
    """
    known = scope.reviews().filter(period_end=period.start).values_list("scores", flat=True).last()
    if known is not None:
        return {int(pk): score for pk, score in known.items()}
    return dict(Domain.objects.active().annotate(then=score_before(period.start)).values_list("id", "then"))


def movements(period: Period, scope: Scope = EVERYTHING) -> list[Movement]:
    """Return a movement for every active domain that had a sample by the end of the period, weakest first.

    `scope` does not filter the domains. It only picks the review that gives the scores at the start.
    """
    active, scores_then = Domain.objects.active(), _scores_at_start(period, scope)
    found, assessments = [], Assessments(period.end)
    for domain in active.select_related("assessment").prefetch_related("agent"):
        then = scores_then.get(domain.pk)
        if domain.last_sample_at and domain.last_sample_at < period.end:
            found.append(
                Movement(domain, then, domain.score, domain.last_sample_at, domain.recent_results, assessments)
            )
            continue
        samples = newest_first(domain.samples.filter(voided=False, occurred_at__lt=period.end))
        if latest := list(samples.values_list("score_after", "occurred_at", "success")[:WINDOW]):
            score, at, _ = latest[0]
            results = [success for *_, success in reversed(latest)]
            found.append(Movement(domain, then, score or 0, at, results, assessments))
    return sorted(found, key=lambda each: (each.now, each.domain.pk))


def by_section(found: Sequence[Movement], period: Period) -> dict[str, list[Movement]]:
    sections: dict[str | None, list[Movement]] = defaultdict(list)
    for movement in found:
        sections[movement.section(period)].append(movement)
    sections["finding"].sort(key=lambda movement: not any(finding.ongoing for finding in movement.known_findings))
    return {name: sections[name] for name in SECTIONS}


def side_by_side(found: Sequence[Movement]) -> tuple[list[Agent], list[tuple[str, list[Movement | None]]]]:
    """Return the agents that share a domain name, and a row of their movements for each such name, weakest first."""
    by_name: dict[str, dict[Agent, Movement]] = defaultdict(dict)
    for movement in found:
        by_name[fold(movement.domain.name)][movement.domain.agent] = movement
    shared = [each for each in by_name.values() if len(each) > 1]
    agents = sorted({agent for each in shared for agent in each}, key=lambda agent: agent.pk)
    return agents, [(next(iter(each.values())).domain.name, [each.get(agent) for agent in agents]) for each in shared]

"""Describing domains to their agent."""

from collections.abc import Sequence

from reliability.lessons import ranked, told_lessons, told_texts, withheld_from
from reliability.models import Domain, Totals
from reliability.schemas import DomainState
from reliability.scoring import published


def state_of(domain: Domain, totals: Totals | None = None, session_id: str = "") -> DomainState:
    """`totals` are those after one sample, which may have shared its commit with later ones."""
    hidden = withheld_from(session_id, domain)
    failures, strategies = (told_texts(domain, success=success, hidden=hidden) for success in (False, True))
    return _state(domain, totals or domain.totals, failures, strategies)


def states_of(domains: Sequence[Domain]) -> dict[str, DomainState]:
    told = told_lessons(domains)
    return {
        each.name: _state(each, each.totals, *(ranked(*told[each.pk, success]).texts for success in (False, True)))
        for each in domains
    }


def _state(domain: Domain, totals: Totals, failures: list[str], strategies: list[str]) -> DomainState:
    return DomainState(
        reliability_score=published(totals.score),
        sample_count=totals.sample_count,
        success_count=totals.success_count,
        known_failure_patterns=failures,
        recommended_strategies=strategies,
        url=domain.get_absolute_url(),
    )

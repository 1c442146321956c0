"""Describing domains to their agent."""

from collections.abc import Sequence

from reliability.lessons import told_lessons, told_texts
from reliability.models import Domain, Totals
from reliability.schemas import DomainState
from reliability.scoring import published


def state_of(domain: Domain, totals: Totals | None = None) -> DomainState:
    """`totals` are those after one sample, which may have shared its commit with later ones."""
    return _state(domain, totals or domain.totals, told_texts(domain, success=False), told_texts(domain, success=True))


def states_of(domains: Sequence[Domain]) -> dict[str, DomainState]:
    told = told_lessons(domains)
    return {
        each.name: _state(each, each.totals, told[each.pk, False].texts, told[each.pk, True].texts) for each in domains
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

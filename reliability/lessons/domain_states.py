"""Building the state of a domain that the API sends to its agent: the score, the counts and the lessons."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from reliability.lessons.selection import gets_lessons, ranked, told_lessons, told_texts, withheld_groups
from reliability.lessons.withholding import trials_in_force, withheld_mistakes, withholding_trials
from reliability.models import Domain, Totals, project_key
from reliability.schemas import DomainState
from reliability.scoring.score import published
from selfmodel_common.sql.statements import Statement


class StateReader:
    """Builds domain states, and reads each domain's lessons only once however many replies need them."""

    def __init__(self) -> None:
        self._withheld = cache(withheld_groups)
        self._in_force = cache(trials_in_force)
        self._withheld_mistakes = cache(withheld_mistakes)
        self._texts = cache(told_texts)

    def usual_statements(self, domain: Domain, project: str) -> list[Statement[Any]]:
        """Return the statements that `of` will run, unless a trial hides a lesson from the session."""
        in_force = [self._in_force(domain.agent_id)] if domain.first_time_reports else []
        return [self._withheld(domain.pk), *in_force, *self._both_kinds(domain, frozenset(), project)]

    def of(self, domain: Domain, totals: Totals | None = None, session_id: str = "", project: str = "") -> DomainState:
        """Return the domain's state as the session may see it in that project.

        Pass the `totals` after one sample if later samples may have shared its commit.
        """
        withheld = self._withheld(domain.pk).result if session_id else []
        hidden = frozenset(group for trial_id, group in withheld if not gets_lessons(trial_id, session_id))
        # A domain in which no sample says whether it was right first time has no mistakes.
        in_force = self._in_force(domain.agent_id).result if domain.first_time_reports else []
        if trials := withholding_trials(in_force, session_id, project):
            hidden = hidden.union(self._withheld_mistakes(domain.agent_id, trials, project).values())
        failures, strategies = self._both_kinds(domain, hidden, project)
        return _state(domain, totals or domain.totals, failures.result, strategies.result)

    def _both_kinds(self, domain: Domain, hidden: frozenset[int], project: str) -> list[Statement[list[str]]]:
        return [self._texts(domain.pk, success, hidden, project) for success in (False, True)]


def state_of(domain: Domain, session_id: str, project: str = "") -> DomainState:
    return StateReader().of(domain, session_id=session_id, project=project_key(project))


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

"""What a project's trial changed, mistake by mistake and domain by domain."""

from typing import NamedTuple

from reliability.lessons.mistakes import MistakeGroup, counted_mistakes, described, group_totals
from reliability.models import Domain, Trial, project_key
from reliability.trials.progress import Half, Progress
from reliability.trials.statistics import Split, stands_out


class Difference(NamedTuple):
    """The sessions of each half that did something."""

    told: int
    untold: int
    told_share: float
    untold_share: float
    is_clear: bool

    @property
    def size(self) -> float:
        return self.told_share - self.untold_share


class MistakeChange(NamedTuple):
    group: MistakeGroup
    is_new: bool  # The project had not made this mistake before the trial.
    sessions: Difference


class DomainChange(NamedTuple):
    domain: Domain
    told: Half
    untold: Half
    sessions: Difference


def mistake_changes(trial: Trial, progress: Progress) -> list[MistakeChange]:
    """Return the mistakes that either half made, the clearest and largest differences first."""
    splits = dict(progress.mistakes)
    domains = Domain.objects.filter(agent=trial.agent_id)
    mistakes = counted_mistakes(domains).filter(project=project_key(trial.project), lesson__in=list(splits))
    changes = [
        MistakeChange(group, group.first_seen >= trial.started_at, _difference(splits[group.lesson.pk], progress))
        for group in described(list(group_totals(mistakes)), mistakes)
    ]
    return sorted(changes, key=lambda each: (not each.sessions.is_clear, -abs(each.sessions.size)))


def domain_changes(progress: Progress) -> list[DomainChange]:
    domains = Domain.objects.in_bulk([pk for pk, _, _ in progress.domains])
    return [
        DomainChange(domains[pk], told, untold, _difference((told.sessions, untold.sessions), progress))
        for pk, told, untold in progress.domains
        if pk in domains
    ]


def _difference(some: Split, progress: Progress) -> Difference:
    of = progress.told.sessions, progress.untold.sessions
    told, untold = (part / (whole or 1) for part, whole in zip(some, of, strict=True))
    return Difference(*some, told, untold, stands_out(some, of))

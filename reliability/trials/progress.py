"""Counting how the two halves of a trial are doing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from statistics import fmean, variance
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from reliability.domains.late_failures import settling_times
from reliability.domains.samples import oldest_first
from reliability.lessons.selection import IN_A_PROJECT, gets_lessons
from reliability.models import Mistake, Sample, Trial, project_key
from reliability.scoring.score import is_weak
from reliability.trials.statistics import Conclusion, Result, Split, weigh

MOST_SAMPLES = 20_000
_MOST_LISTED = 30


class Tokens(BaseModel):
    """The tokens of a session, over those sessions in which every sample has a figure."""

    sessions: int = 0
    mean: float = 0
    variance: float = 0

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Tokens":
        by_session = defaultdict(list)
        for row in rows:
            by_session[row.session_id].append(row.tokens)
        totals = [float(sum(each)) for each in by_session.values() if None not in each]
        return cls(sessions=len(totals), mean=fmean(totals or [0]), variance=variance(totals) if totals[1:] else 0)


class Half(BaseModel):
    sessions: int = 0
    samples: int = 0
    successes: int = 0
    first_time: int | None = None  # Release 2 did not count this.
    tokens: Tokens = Tokens()

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Half":
        return cls(
            sessions=len({row.session_id for row in rows}),
            samples=len(rows),
            successes=sum(row.success for row in rows),
            first_time=sum(map(_is_right_first_time, rows)),
            tokens=Tokens.of(rows),
        )


class Progress(BaseModel):
    told: Half = Half()
    untold: Half = Half()
    by_first_time: bool = False  # The trial is judged by right first time, and not by success.
    outside: int = 0  # Samples with no session.
    unsettled: int = 0  # Samples that are counted in the halves, but are too new to bear on the conclusion.
    while_weak: int = 0  # Samples, in either half, after which the domain was weak.
    last_session_at: datetime | None = None
    conclusion: Conclusion = "running"
    for_helps: float = 1
    for_hurts: float = 1
    # Only a project's trial has these. Each starts with the id of a domain, or of a mistake's lesson.
    domains: list[tuple[int, Half, Half]] = []
    mistakes: list[tuple[int, Split]] = []

    @property
    def sessions(self) -> int:
        return self.told.sessions + self.untold.sessions

    @property
    def samples(self) -> int:
        return self.told.samples + self.untold.samples + self.outside

    def wins(self, half: Half) -> int:
        return (half.first_time or 0) if self.by_first_time else half.successes

    def rate(self, half: Half) -> float | None:
        return self.wins(half) / half.samples if half.samples else None


def progress_of(trial: Trial) -> Progress:
    """Return the trial's progress now, or its stored progress if the trial has ended."""
    if not trial.is_running:
        return Progress.model_validate(trial.progress)
    fields = "id", "session_id", "domain_id", "success", "first_time", "tokens", "occurred_at", "score_after"
    rows = sorted(oldest_first(_samples_of(trial)).values_list(*fields, named=True)[:MOST_SAMPLES])
    inside = [row for row in rows if row.session_id]
    settled = _settled(trial, inside)
    is_told = cache(partial(gets_lessons, trial.pk))
    # An agent retries until its checks pass, so success alone cannot show what a mistake costs.
    by_first_time = trial.of_a_project or trial.lessons.exclude(mistake="").exists()
    results = (
        Result(
            row.session_id,
            is_told(row.session_id),
            _is_right_first_time(row) if by_first_time else row.success,
            row.domain_id if trial.of_a_project else None,
        )
        for row in settled
    )
    told, untold = _halves(inside, is_told)
    return Progress(
        told=told,
        untold=untold,
        by_first_time=by_first_time,
        outside=len(rows) - len(inside),
        unsettled=len(inside) - len(settled),
        while_weak=sum(is_weak(row.score_after or 0) for row in inside),
        last_session_at=max((row.occurred_at for row in inside), default=None),
        domains=_by_domain(inside, is_told) if trial.of_a_project else [],
        mistakes=_by_mistake(trial, inside, is_told) if trial.of_a_project and inside else [],
        **weigh(results)._asdict(),
    )


def _settled(trial: Trial, rows: Sequence[Any]) -> Sequence[Any]:
    """Leave out the samples that may yet be amended. A lesson could win on tickets that are then reopened."""
    now = timezone.now()
    waits = settling_times([trial.agent_id], now)
    wait = max((waits[pk] for pk in waits.keys() & {row.domain_id for row in rows}), default=None)
    return [row for row in rows if row.occurred_at <= now - wait] if wait else rows


def _samples_of(trial: Trial) -> QuerySet[Sample]:
    if trial.of_a_project:
        scope = Q(agent=trial.agent_id, project=project_key(trial.project)) & (IN_A_PROJECT if trial.project else Q())
    else:
        scope = Q(domain=trial.domain_id)
    # A time that an import made up does not show that the work was done during the trial.
    return Sample.objects.filter(scope, occurred_at__gte=trial.started_at, voided=False, undated=False)


def _is_right_first_time(row: Any) -> bool:
    return bool(row.success) and row.first_time is not False


def _halves(rows: Sequence[Any], is_told: Callable[[str], bool]) -> tuple[Half, Half]:
    told, untold = (Half.of([row for row in rows if is_told(row.session_id) == half]) for half in (True, False))
    return told, untold


def _by_domain(rows: Sequence[Any], is_told: Callable[[str], bool]) -> list[tuple[int, Half, Half]]:
    by_domain = defaultdict(list)
    for row in rows:
        by_domain[row.domain_id].append(row)
    busiest = sorted(by_domain.items(), key=lambda each: -len(each[1]))[:_MOST_LISTED]
    return [(domain_id, *_halves(own, is_told)) for domain_id, own in busiest]


def _by_mistake(trial: Trial, rows: Sequence[Any], is_told: Callable[[str], bool]) -> list[tuple[int, Split]]:
    """Return the commonest mistakes of these samples, told or not, with the sessions of each half that made them."""
    sessions = {row.id: row.session_id for row in rows}
    period = trial.started_at, max(row.occurred_at for row in rows)
    mistakes = Mistake.objects.filter(
        agent=trial.agent_id, project=project_key(trial.project), occurred_at__range=period, voided=False
    )
    made = {(lesson, sessions[pk]) for lesson, pk in mistakes.values_list("lesson", "sample") if pk in sessions}
    counts = Counter((lesson, is_told(session)) for lesson, session in made)
    splits = {lesson: (counts[lesson, True], counts[lesson, False]) for lesson, _ in sorted(counts)}
    return sorted(splits.items(), key=lambda each: -sum(each[1]))[:_MOST_LISTED]

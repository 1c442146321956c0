"""How the two halves of a trial are doing."""

from datetime import datetime
from functools import cache, partial

from pydantic import BaseModel

from reliability.lessons import gets_lessons
from reliability.models import Trial
from reliability.samples import oldest_first
from reliability.scoring import is_weak
from reliability.trials.betting import Result, Verdict, weigh

MOST_SAMPLES = 20_000


class Half(BaseModel):
    sessions: int = 0
    samples: int = 0
    successes: int = 0

    @classmethod
    def of(cls, results: list[Result]) -> "Half":
        sessions, successes = len({each.session for each in results}), sum(each.success for each in results)
        return cls(sessions=sessions, samples=len(results), successes=successes)

    @property
    def rate(self) -> float | None:
        return self.successes / self.samples if self.samples else None


class Progress(BaseModel):
    told: Half = Half()
    untold: Half = Half()
    outside: int = 0  # Samples with no session.
    while_weak: int = 0  # Samples of the halves that left the domain weak.
    last_session_at: datetime | None = None
    verdict: Verdict = "running"
    for_helps: float = 1
    for_hurts: float = 1

    @property
    def sessions(self) -> int:
        return self.told.sessions + self.untold.sessions

    @property
    def samples(self) -> int:
        return self.told.samples + self.untold.samples + self.outside


def progress_of(trial: Trial) -> Progress:
    """As it is now, or as it was when the trial ended."""
    if not trial.is_running:
        return Progress.model_validate(trial.progress)
    # A time that an import made up does not show that the work was done during the trial.
    samples = trial.domain.samples.filter(occurred_at__gte=trial.started_at, voided=False, undated=False)
    fields = "id", "session_id", "success", "occurred_at", "score_after"
    rows = sorted(oldest_first(samples).values_list(*fields, named=True)[:MOST_SAMPLES])
    inside = [row for row in rows if row.session_id]
    is_told = cache(partial(gets_lessons, trial.pk))
    results = [Result(row.session_id, is_told(row.session_id), row.success) for row in inside]
    return Progress(
        told=Half.of([each for each in results if each.told]),
        untold=Half.of([each for each in results if not each.told]),
        outside=len(rows) - len(results),
        while_weak=sum(is_weak(row.score_after or 0) for row in inside),
        last_session_at=max((row.occurred_at for row in inside), default=None),
        **weigh(results)._asdict(),
    )

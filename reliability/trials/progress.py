"""How the two halves of a trial are doing, in numbers and in words."""

from datetime import datetime, timedelta
from functools import cache, partial

from django.utils import timezone
from pydantic import BaseModel

from reliability.domains.samples import oldest_first
from reliability.lessons.selection import gets_lessons
from reliability.models import Trial
from reliability.scoring.score import is_weak, percent_text
from reliability.trials.statistics import Conclusion, Result, weigh
from selfmodel_common.shared.text import counted

MOST_SAMPLES = 20_000
_QUIET_AFTER = timedelta(days=3)
_FEW_OUTCOMES = 30
_LONG_SESSIONS = 100  # More outcomes a session than this suggests that a session id is being reused.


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
    while_weak: int = 0  # Samples, in either half, after which the domain was weak.
    last_session_at: datetime | None = None
    conclusion: Conclusion = "running"
    for_helps: float = 1
    for_hurts: float = 1

    @property
    def sessions(self) -> int:
        return self.told.sessions + self.untold.sessions

    @property
    def samples(self) -> int:
        return self.told.samples + self.untold.samples + self.outside


def progress_of(trial: Trial) -> Progress:
    """Return the trial's progress now, or its stored progress if the trial has ended."""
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


def summary_of(trial: Trial, progress: Progress) -> str:
    several = len(trial.texts) > 1
    these, them = ("These lessons", "them") if several else ("This lesson", "it")
    conclusion = {
        Trial.State.RUNNING: "It is too early to tell.",
        Trial.State.HELPS: f"{these} {'help' if several else 'helps'}.",
        Trial.State.HURTS: f"{these} {'hurt' if several else 'hurts'}.",
        Trial.State.UNCLEAR: f"{these} made no clear difference.",
        Trial.State.STOPPED: "It was stopped before it could tell.",
    }[Trial.State(trial.state)]
    if trial.state == Trial.State.UNCLEAR and _told_both_halves(trial, progress):
        conclusion = f"It cannot tell: the domain was mostly weak, so the other half could be told {them} too."
    if not (progress.told.samples and progress.untold.samples):
        return conclusion
    told, untold = percent_text(progress.told.rate), percent_text(progress.untold.rate)
    sessions = counted(progress.sessions, "session")
    return (
        f"{conclusion} Over {sessions}, {told} succeeded in the half that always had {them}, and {untold} in the other."
    )


def warning_about(trial: Trial, progress: Progress) -> str:
    """Return why a running trial is getting nowhere, or an empty string."""
    if not trial.is_running:
        return ""
    advice = "Send one sessionId both when the agent reads its prompt block and with its outcomes."
    if progress.outside > 0.9 * progress.samples:
        outside, almost = counted(progress.outside, "outcome"), "almost " * bool(progress.sessions)
        return f"It is getting {almost}no sessions: {outside} came with no sessionId. {advice}"
    if progress.last_session_at is None:
        return f"It has had no sessions yet. {advice}"
    if (quiet := timezone.now() - progress.last_session_at) > _QUIET_AFTER:
        return f"It is getting no sessions: the last was {quiet.days} days ago."
    if progress.samples - progress.outside > _LONG_SESSIONS * progress.sessions:
        return f"It is getting almost no sessions: only {progress.sessions:,}. Give each sitting its own sessionId."
    if _told_both_halves(trial, progress):
        return "The domain has mostly been weak, when both halves can be told. A trial that withholds would show more."
    return ""


def _told_both_halves(trial: Trial, progress: Progress) -> bool:
    """Return whether the domain was mostly weak, so that both halves could be told the lessons."""
    return not trial.withholds and 2 * progress.while_weak > progress.samples - progress.outside >= _FEW_OUTCOMES

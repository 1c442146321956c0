"""A trial in plain words."""

from datetime import timedelta

from django.utils import timezone

from reliability.models import Trial
from reliability.scoring import percent_text
from reliability.trials.progress import Progress
from selfmodel_common.text import counted

_QUIET_AFTER = timedelta(days=3)
_FEW_OUTCOMES = 30
_LONG_SESSIONS = 100  # Outcomes for each.


def summary_of(trial: Trial, progress: Progress) -> str:
    several = len(trial.texts) > 1
    these, them = ("These lessons", "them") if several else ("This lesson", "it")
    verdict = {
        Trial.State.RUNNING: "It is too early to tell.",
        Trial.State.HELPS: f"{these} {'help' if several else 'helps'}.",
        Trial.State.HURTS: f"{these} {'hurt' if several else 'hurts'}.",
        Trial.State.UNCLEAR: f"{these} made no clear difference.",
        Trial.State.STOPPED: "It was stopped before it could tell.",
    }[Trial.State(trial.state)]
    if trial.state == Trial.State.UNCLEAR and _told_both_halves(trial, progress):
        verdict = f"It cannot tell: the domain was mostly weak, so the other half could be told {them} too."
    if not (progress.told.samples and progress.untold.samples):
        return verdict
    told, untold = percent_text(progress.told.rate), percent_text(progress.untold.rate)
    sessions = counted(progress.sessions, "session")
    return f"{verdict} Over {sessions}, {told} succeeded in the half that always had {them}, and {untold} in the other."


def warning_about(trial: Trial, progress: Progress) -> str:
    """Why a running trial is getting nowhere, if it is."""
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
    return not trial.withholds and 2 * progress.while_weak > progress.samples - progress.outside >= _FEW_OUTCOMES

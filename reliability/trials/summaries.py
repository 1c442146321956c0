"""Saying in words how a trial is doing."""

import math
from datetime import timedelta

from django.utils import timezone

from reliability.comparing.lead import t_value
from reliability.models import Trial
from reliability.scoring.score import percent_text
from reliability.trials.progress import Progress
from selfmodel_common.shared.text import counted

_QUIET_AFTER = timedelta(days=3)
_FEW_OUTCOMES = 30
_LONG_SESSIONS = 100  # More outcomes a session than this suggests that a session id is being reused.
_FEWEST_WITH_TOKENS = 5  # In each half. The tokens of sessions are too skewed for an interval from fewer.


def answer_of(trial: Trial, progress: Progress) -> str:
    several = len(trial.texts) > 1 and not trial.of_a_project
    these = "Telling its repeated mistakes" if trial.of_a_project else "These lessons" if several else "This lesson"
    if trial.state == Trial.State.UNCLEAR and _told_both_halves(trial, progress):
        return "It cannot tell: the domain was mostly weak, so the other half could be told the same."
    return {
        Trial.State.RUNNING: "It is too early to tell.",
        Trial.State.HELPS: f"{these} {'help' if several else 'helps'}.",
        Trial.State.HURTS: f"{these} {'hurt' if several else 'hurts'}.",
        Trial.State.UNCLEAR: f"{these} made no clear difference.",
        Trial.State.STOPPED: "It was stopped before it could tell.",
    }[Trial.State(trial.state)]


def summary_of(trial: Trial, progress: Progress) -> str:
    answer = answer_of(trial, progress)
    if not (progress.told.samples and progress.untold.samples):
        return answer
    told, untold = (percent_text(progress.rate(half)) for half in (progress.told, progress.untold))
    did = "were right first time" if progress.by_first_time else "succeeded"
    sessions = counted(progress.sessions, "session")
    summary = f"{answer} Over {sessions}, {told} {did} in the half that was told, and {untold} in the other."
    if progress.unsettled:
        summary += f" The latest {counted(progress.unsettled, 'outcome')} may yet be amended, and cannot decide it."
    return summary


def tokens_summary(progress: Progress) -> str:
    """Say what a told session saved or spent. The block is not added, since a model's count includes its prompt."""
    told, untold = progress.told.tokens, progress.untold.tokens
    if not (told.sessions and untold.sessions):
        return "It cannot tell what tokens were saved or spent."
    more = told.mean - untold.mean
    used = f"A session that was told used {abs(more):,.0f} {'more' if more > 0 else 'fewer'} tokens on average"
    if (fewest := min(told.sessions, untold.sessions)) < _FEWEST_WITH_TOKENS:
        return f"{used}, but so few sessions cannot show a difference."
    margin = t_value(fewest - 1) * math.sqrt(told.variance / told.sessions + untold.variance / untold.sessions)
    return f"{used}, give or take {margin:,.0f}{'' if abs(more) > margin else ', so there may be no difference'}."


def warning_about(trial: Trial, progress: Progress) -> str:
    """Return why a running trial is getting nowhere, or an empty string."""
    if not trial.is_running:
        return ""
    advice = "Send one sessionId both when the agent reads its prompt block and with its outcomes."
    if progress.outside > 0.9 * progress.samples:
        outside, almost = counted(progress.outside, "outcome"), "almost " * bool(progress.sessions)
        return f"It is getting {almost}no sessions: {outside} came with no sessionId. {advice}"
    if (quiet := timezone.now() - (progress.last_session_at or trial.started_at)) > _QUIET_AFTER:
        return f"It has had no session for {quiet.days} days."
    if progress.samples - progress.outside > _LONG_SESSIONS * progress.sessions:
        return f"It is getting almost no sessions: only {progress.sessions:,}. Give each sitting its own sessionId."
    if _told_both_halves(trial, progress):
        return "The domain has mostly been weak, when both halves are told. A trial that you start would show more."
    return ""


def _told_both_halves(trial: Trial, progress: Progress) -> bool:
    """Return whether the domain was mostly weak, so that both halves could be told the lessons."""
    return not trial.withholds and 2 * progress.while_weak > progress.samples - progress.outside >= _FEW_OUTCOMES

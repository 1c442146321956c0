"""Finding out whether lessons help."""

from reliability.trials.betting import MOST_SESSIONS, PROOF
from reliability.trials.choosing import has_lessons_to_try, is_worth_a_trial, untested_lessons
from reliability.trials.progress import Progress, progress_of
from reliability.trials.running import start_trial, stop_trial
from reliability.trials.watching import judge, start_after_recovery, watch_trials
from reliability.trials.wording import summary_of, warning_about

__all__ = [
    "MOST_SESSIONS",
    "PROOF",
    "Progress",
    "has_lessons_to_try",
    "is_worth_a_trial",
    "judge",
    "progress_of",
    "start_after_recovery",
    "start_trial",
    "stop_trial",
    "summary_of",
    "untested_lessons",
    "warning_about",
    "watch_trials",
]

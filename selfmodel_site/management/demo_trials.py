"""Two made-up trials for the demo, judged as real ones are: one lesson that helps, and one that changes nothing."""

import random
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from inventory.agents.registry import ensure_agent
from reliability.domains.changes import Signature
from reliability.lessons.selection import gets_lessons
from reliability.models import Domain, Trial
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome
from reliability.scoring.score import is_weak, next_score
from reliability.trials.jobs import judge
from reliability.trials.lifecycle import start_trial
from reliability.trials.statistics import MOST_SESSIONS

_BEGAN, _ENDED = timedelta(days=24), timedelta(days=5)


class Story(NamedTuple):
    domain: str
    lesson: str
    told_rate: float
    untold_rate: float
    sessions: int


_STORIES = (
    Story("dependency-updates", "bumped a major version without reading its changelog", 0.95, 0.55, 260),
    Story("ticket-triage", "answered in a hurry", 0.9, 0.9, MOST_SESSIONS + 10),
)


def run_trials(now: datetime, reporter: str) -> None:
    record = partial(record_outcomes, agent_id=ensure_agent(name="scout").pk, reporter=reporter)
    began, ended = now - _BEGAN, now - _ENDED
    for story in _STORIES:
        [entry, *_] = record(outcomes=_steady(story, story.untold_rate, began - _ENDED, began))
        domain = entry.domain
        lessons = list(domain.lessons.all())
        trial = start_trial(domain=domain, lessons=lessons, signature=Signature(reporter, ""), automatic=True)
        domain.trials.update(started_at=began)
        domain.log.update(at=began)
        trial.refresh_from_db()
        record(outcomes=_sessions(story, trial, domain, ended))
        judge(trial)
        domain.trials.update(ended_at=ended)
        domain.log.filter(at__gt=began).update(at=ended)
        record(outcomes=_steady(story, story.told_rate, ended, now))


def _steady(story: Story, rate: float, start: datetime, end: datetime, count: int = 60) -> list[Outcome]:
    times = [start + (end - start) * (number + 1) / (count + 1) for number in range(count)]
    return [_outcome(story, int((n + 1) * rate) > int(n * rate), at) for n, at in enumerate(times, 1)]


def _sessions(story: Story, trial: Trial, domain: Domain, end: datetime) -> list[Outcome]:
    # Both halves get the same seed, so that luck does not decide the trial.
    luck = {half: random.Random(story.domain) for half in (True, False)}
    score, outcomes = domain.score, []
    for number in range(story.sessions):
        session_id = f"session-{number}"
        half = gets_lessons(trial.pk, session_id)
        success = luck[half].random() < (story.told_rate if half or is_weak(score) else story.untold_rate)
        score = next_score(score, domain.sample_count + number, success)
        at = trial.started_at + (end - trial.started_at) * (number + 1) / story.sessions
        outcomes.append(_outcome(story, success, at, session_id))
    return outcomes


def _outcome(story: Story, success: bool, at: datetime, session_id: str = "") -> Outcome:
    pattern = "" if success else story.lesson
    return Outcome(domain=story.domain, success=success, failure_pattern=pattern, occurred_at=at, session_id=session_id)

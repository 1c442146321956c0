"""Two made-up trials for the demo, judged as real ones are: one lesson that helps, and one that changes nothing."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

from inventory.agents import ensure_agent
from reliability.corrections import Signature
from reliability.lessons import gets_lessons
from reliability.recording import record_outcomes
from reliability.schemas import Outcome
from reliability.scoring import is_weak, next_score
from reliability.trials import MOST_SESSIONS, judge, start_trial

_BEGAN, _ENDED = timedelta(days=20), timedelta(minutes=5)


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
    agent_id, began = ensure_agent(name="scout").pk, now - _BEGAN
    for story in _STORIES:
        dice = random.Random(story.domain)
        earlier = [_outcome(story, dice.random() < story.untold_rate, began - timedelta(hours=n)) for n in range(1, 41)]
        domain = record_outcomes(agent_id=agent_id, outcomes=earlier, reporter=reporter)[0].domain
        trial = start_trial(domain=domain, lessons=list(domain.lessons.all()), signature=Signature(reporter, ""))
        domain.trials.update(started_at=began)
        domain.log.update(at=began)
        trial.refresh_from_db()
        score, outcomes = domain.score, []
        luck = {half: random.Random(story.domain) for half in (True, False)}  # The same, so that it decides nothing.
        for number in range(story.sessions):
            session_id = f"session-{number}"
            half = gets_lessons(trial.pk, session_id)
            success = luck[half].random() < (story.told_rate if half or is_weak(score) else story.untold_rate)
            score = next_score(score, len(earlier) + number, success)
            at = began + (_BEGAN - _ENDED) * (number + 1) / story.sessions
            outcomes.append(_outcome(story, success, at, session_id))
        record_outcomes(agent_id=agent_id, outcomes=outcomes, reporter=reporter)
        judge(trial)


def _outcome(story: Story, success: bool, at: datetime, session_id: str = "") -> Outcome:
    pattern = "" if success else story.lesson
    return Outcome(domain=story.domain, success=success, failure_pattern=pattern, occurred_at=at, session_id=session_id)

"""What `bench.upgrade` has release 1 store. That release runs this file, so it may use only what that release has."""

from datetime import datetime, timedelta
from random import Random

from django.utils import timezone

from inventory.agents import ensure_agent
from inventory.gaps import report_gap, resolve_gap
from inventory.schemas import ReportedGap, SurveyReport
from inventory.surveys import record_survey
from reliability.recording import record_outcomes
from reliability.schemas import Outcome

_SAMPLES_PER_HOST = 500
_AGENTS = 4
_YEAR = timedelta(days=365)
_dice = Random(1)


def fill(samples: int) -> None:
    """Hosts come and go, each with a survey and a closed gap. The last fifth of the samples are an undated import."""
    agents, start = [ensure_agent(name=f"agent-{n}").pk for n in range(_AGENTS)], timezone.now() - _YEAR
    for turn, first in enumerate(range(0, samples, _SAMPLES_PER_HOST)):
        agent_id, host, at = agents[turn % _AGENTS], f"runner-{turn}", start + _YEAR * (first / samples)
        _introduce(agent_id, host, at)
        undated = first >= 0.8 * samples
        numbers = range(first, min(first + _SAMPLES_PER_HOST, samples))
        outcomes = [_outcome(n, host, None if undated else start + _YEAR * (n / samples)) for n in numbers]
        record_outcomes(agent_id=agent_id, outcomes=outcomes, reporter="import" if undated else "bench")


def _introduce(agent_id: int, host: str, at: datetime) -> None:
    survey = SurveyReport.model_validate({"host": host, "binaries": [{"name": f"tool-{n}"} for n in range(20)]})
    record_survey(agent_id=agent_id, report=survey, at=at)
    gap, _ = report_gap(agent_id=agent_id, report=ReportedGap(host=host, what="jq", why="needed"), reporter="bench")
    resolve_gap(gap=gap, by="bench")


def _outcome(number: int, host: str, at: datetime | None) -> Outcome:
    """One in five brings a lesson that no other has."""
    success = _dice.random() < 0.6
    lesson = f"step {_dice.randrange(10)} timed out" if number % 5 else f"could not read '/srv/job-{number}/out.json'"
    return Outcome.model_validate(
        {
            "id": f"{_dice.getrandbits(128):032x}",
            "domain": f"domain-{_dice.randrange(5)}",
            "success": success,
            "strategy" if success else "failurePattern": lesson,
            "host": host,
            "occurredAt": at and at.isoformat(),
        }
    )

"""The route that lists trials."""

from datetime import datetime

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from reliability.models import Trial
from reliability.trials.progress import Half, progress_of
from reliability.trials.summaries import summary_of, warning_about
from selfmodel_common.api import Reply, replies
from selfmodel_common.pagination import PageQuery, page_by_id

router = Router(tags=["Reliability"], by_alias=True)


class TrialHalf(Reply):
    sessions: int
    samples: int
    successes: int
    first_time: int | None = Field(description="The samples that were right first time")
    tokens_per_session: int | None = Field(description="The mean of the sessions whose every sample has `tokens`")
    sessions_with_tokens: int


class TrialItem(Reply):
    id: int
    domain: str | None = Field(description="Null for a trial of a project's repeated mistakes")
    project: str | None = Field(description="Null for a trial in a domain, and empty for the work with no project")
    lessons: list[str] = Field(description="As they were worded at the start")
    state: Trial.State
    told: TrialHalf = Field(alias="with")
    without: TrialHalf
    withholds: bool = Field(description="The other half never gets the lessons. This is false if it started by itself")
    summary: str
    warning: str | None = Field(description="Why it is getting nowhere")
    started_at: datetime
    ended_at: datetime | None
    url: str


class TrialPage(Reply):
    items: list[TrialItem]
    next: str | None


@router.get("/self-model/trials", response=replies(TrialPage))
def list_trials(request: ApiRequest, query: Query[PageQuery]) -> TrialPage:
    """List the trials, newest first."""
    trials = Trial.objects.filter(agent=request.auth.agent_id).select_related("domain")
    shown, cursor = page_by_id(trials, query)
    return TrialPage(items=list(map(_item, shown)), next=cursor)


def _half(half: Half) -> TrialHalf:
    return TrialHalf(
        **half.model_dump(exclude={"tokens"}),
        tokens_per_session=round(half.tokens.mean) if half.tokens.sessions else None,
        sessions_with_tokens=half.tokens.sessions,
    )


def _item(trial: Trial) -> TrialItem:
    progress = progress_of(trial)
    return TrialItem.model_validate(
        {
            "id": trial.pk,
            "domain": trial.domain and trial.domain.name,
            "project": trial.project if trial.of_a_project else None,
            "lessons": trial.texts,
            "state": trial.state,
            "with": _half(progress.told),
            "without": _half(progress.untold),
            "withholds": trial.withholds,
            "summary": summary_of(trial, progress),
            "warning": warning_about(trial, progress) or None,
            "started_at": trial.started_at,
            "ended_at": trial.ended_at,
            "url": trial.get_absolute_url(),
        }
    )

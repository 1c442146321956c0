"""The route that lists trials."""

from datetime import datetime

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from reliability.models import Trial
from reliability.trials.progress import progress_of, summary_of, warning_about
from selfmodel_common.api import Reply, replies
from selfmodel_common.pagination import PageQuery, page_by_id

router = Router(tags=["Reliability"], by_alias=True)


class TrialHalf(Reply):
    sessions: int
    samples: int
    successes: int


class TrialItem(Reply):
    id: int
    domain: str
    lessons: list[str]
    state: Trial.State
    told: TrialHalf = Field(alias="with")
    without: TrialHalf
    withholds: bool = Field(description="The other half never gets the lessons, even while the domain is weak")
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
    trials = Trial.objects.filter(domain__agent=request.auth.agent_id).select_related("domain")
    shown, cursor = page_by_id(trials, query)
    return TrialPage(items=list(map(_item, shown)), next=cursor)


def _item(trial: Trial) -> TrialItem:
    progress = progress_of(trial)
    return TrialItem.model_validate(
        {
            "id": trial.pk,
            "domain": trial.domain.name,
            "lessons": trial.texts,
            "state": trial.state,
            "with": dict(progress.told),
            "without": dict(progress.untold),
            "withholds": trial.withholds,
            "summary": summary_of(trial, progress),
            "warning": warning_about(trial, progress) or None,
            "started_at": trial.started_at,
            "ended_at": trial.ended_at,
            "url": trial.get_absolute_url(),
        }
    )

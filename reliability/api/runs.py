"""The routes that list runs and ask the gate whether a run may be released."""

from collections.abc import Iterable
from datetime import datetime

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from reliability.comparing.gate import gate
from reliability.comparing.judging import Answer
from reliability.comparing.runs import Task, rates_of
from reliability.models import Run
from selfmodel_common.api import Name, OptionalName, QueryParameters, Reply, replies

router = Router(tags=["Runs"], by_alias=True)


class RunQuery(QueryParameters):
    limit: int = Field(20, ge=1, le=1000)


class RunItem(Reply):
    name: str
    at: datetime
    samples: int
    successes: int
    voided: int
    url: str


class RunList(Reply):
    items: list[RunItem]


class GateQuery(QueryParameters):
    run: Name
    against: OptionalName = Field("", description="With no minRate either, the good runs before it")
    min_rate: float | None = Field(None, ge=0, le=1)
    domain: OptionalName = ""


class TaskItem(Reply):
    domain: str
    task: str


class GateReply(Reply):
    answer: Answer
    text: str
    samples: int
    successes: int
    broken: list[TaskItem]
    fixed: list[TaskItem]
    missing: list[TaskItem]
    faults: list[str]
    p_value: float | None


@router.get("/runs", response=replies(RunList))
def list_runs(request: ApiRequest, query: Query[RunQuery]) -> RunList:
    """List the runs, newest first."""
    runs = list(Run.objects.filter(agent=request.auth.agent_id).order_by("-at", "-id")[: query.limit])
    rates = rates_of(runs)
    return RunList(
        items=[RunItem(name=run.name, at=run.at, url=run.get_absolute_url(), **rates[run.pk]._asdict()) for run in runs]
    )


@router.get("/runs/gate", response=replies(GateReply))
def may_this_run_be_released(request: ApiRequest, query: Query[GateQuery]) -> GateReply:
    answer, lines, rate, comparison, missing, faults = gate(agent_id=request.auth.agent_id, **dict(query))
    return GateReply(
        answer=answer,
        text="\n".join([f"{answer.capitalize()}.", *lines]),
        samples=rate.samples,
        successes=rate.successes,
        broken=_items(change.task for change in comparison.broken) if comparison else [],
        fixed=_items(change.task for change in comparison.fixed) if comparison else [],
        missing=_items(missing),
        faults=list(faults),
        p_value=comparison.chance if comparison and comparison.shared else None,
    )


def _items(tasks: Iterable[Task]) -> list[TaskItem]:
    return [TaskItem(domain=task.domain.name, task=task.name) for task in tasks]

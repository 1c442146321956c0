"""The route that compares models, hosts, runs, label values or agents."""

from ninja import Query, Router
from pydantic import Field

from inventory.agents.callers import ApiRequest
from reliability.comparing.ranking import interval_of
from reliability.comparing.standings import MOST_RIVALS, Standing, compare
from reliability.scoring.usage import MEASURES, Measure
from selfmodel_common.api import Name, OptionalName, QueryParameters, Reply, replies
from selfmodel_common.errors import Forbidden

router = Router(tags=["Reliability"], by_alias=True)


class CompareQuery(QueryParameters):
    by: Name = Field(description="`model`, `host`, `run`, `label.NAME` or, for a team key, `agent`", examples=["model"])
    domain: OptionalName = Field("", description="Leave it out for all active domains")
    between: list[Name] = Field([], max_length=MOST_RIVALS, description="Two or more rivals. Leave it out for all")


class Behind(Reply):
    """How far an item is behind the first item on comparable work, as a difference of rates with its 95% interval."""

    by: float
    low: float
    high: float


class RivalItem(Reply):
    name: str
    samples: int
    successes: int
    behind: Behind | None
    seconds: float | None = Field(description="Per success, on like work")
    tokens: float | None = Field(description="Per success, on like work")
    cost: float | None = Field(description="Per success, on like work, in US dollars")
    measured: dict[Measure, int] = Field(description="How many of its samples have each figure")


class CompareReply(Reply):
    items: list[RivalItem]
    best: str | None = Field(description="Null when the evidence does not pick one")
    cheapest: str | None = Field(description="By cost per success. Null when the evidence does not pick one")
    summary: str


@router.get("/compare", response=replies(CompareReply), url_name="compare")
def who_should_get_this_work(request: ApiRequest, query: Query[CompareQuery]) -> CompareReply:
    if query.by != "agent":
        request.auth.require_one_agent()
    elif not request.auth.team:
        raise Forbidden("Comparing agents takes a team key.", field="by")
    standings = compare(agents=request.auth.agents, by=query.by, domain=query.domain, between=query.between)
    items = [_item(row) for row in standings.rows]
    return CompareReply(items=items, best=standings.best, cheapest=standings.cheapest, summary=standings.summary)


def _item(row: Standing) -> RivalItem:
    count, behind = row.rival.count(), None
    if row.behind and (interval := interval_of(row.behind)):
        behind = Behind(by=round(row.behind.size, 3), low=round(interval[0], 3), high=round(interval[1], 3))
    return RivalItem(
        name=row.rival.name,
        samples=count.samples,
        successes=count.successes,
        behind=behind,
        measured={measure: row.rival.measured(measure) for measure in MEASURES},
        **{measure: (amount := row.per_success(measure)) and float(f"{amount:.9g}") for measure in MEASURES},
    )

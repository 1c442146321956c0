"""Pages of a list that runs from the newest row back."""

from typing import TypeVar

from django.db.models import Model, QuerySet
from pydantic import Field

from selfmodel_common.api import QueryParameters

M = TypeVar("M", bound=Model)


class PageQuery(QueryParameters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The `next` of the page before")


def page_by_id(rows: QuerySet[M], query: PageQuery) -> tuple[list[M], str | None]:
    """The rows, and the cursor of the next page."""
    if query.cursor:
        rows = rows.filter(pk__lt=int(query.cursor))
    found = list(rows.order_by("-id")[: query.limit + 1])
    shown = found[: query.limit]
    return shown, str(shown[-1].pk) if len(found) > len(shown) else None

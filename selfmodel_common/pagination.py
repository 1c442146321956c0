"""Pages of a list: numbered for people, and by cursor for the API."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from pydantic import Field

from selfmodel_common.api import QueryParameters

M = TypeVar("M", bound=Model)
T = TypeVar("T")


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: list[T]
    first: int
    last: int
    total: int
    previous_url: str
    next_url: str

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


def paginate(request: HttpRequest, items: Sequence[T] | QuerySet[Any, T], size: int, name: str = "page") -> Paged[T]:
    """Return the page that the request asks for. `name` is the URL parameter, so that a view can page several lists."""
    page = Paginator(items, size).get_page(request.GET.get(name))

    def url_of(number: int) -> str:
        if number not in page.paginator.page_range:
            return ""
        query = request.GET.copy()
        query[name] = str(number)
        return f"?{query.urlencode()}"

    neighbours = url_of(page.number - 1), url_of(page.number + 1)
    total = page.paginator.count
    return Paged(list(page) if total else [], page.start_index(), page.end_index(), total, *neighbours)


class PageQuery(QueryParameters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The `next` of the page before")


def page_by_id(rows: QuerySet[M], query: PageQuery) -> tuple[list[M], str | None]:
    """Return one page of rows, highest id first, and the cursor of the next page if there is one."""
    if query.cursor:
        rows = rows.filter(pk__lt=int(query.cursor))
    found = list(rows.order_by("-id")[: query.limit + 1])
    shown = found[: query.limit]
    return shown, str(shown[-1].pk) if len(found) > len(shown) else None

"""What the views of both apps share: the reviewer's role, paging and downloads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.text import slugify

P = ParamSpec("P")
R = TypeVar("R", bound=HttpResponseBase)
T = TypeVar("T")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]

reviewers_only = permission_required("inventory.review", raise_exception=True)


def reviewers_may_post(view: View[P]) -> View[P]:
    """For a page that anyone reads, with a form that only reviewers send."""
    guarded = reviewers_only(view)

    @wraps(view)
    def checked(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        return (view if request.method in {"GET", "HEAD"} else guarded)(request, *args, **kwargs)

    return checked


def posted(request: HttpRequest) -> Any:
    """A form's data: what was posted, even if that is nothing, or else None."""
    return request.POST if request.method == "POST" else None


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
    """`name` is the URL parameter, so that one page can hold several lists."""
    page = Paginator(items, size).get_page(request.GET.get(name))

    def url_of(number: int) -> str:
        query = request.GET.copy()
        query[name] = str(number)
        return f"?{query.urlencode()}" if number in page.paginator.page_range else ""

    neighbours = url_of(page.number - 1), url_of(page.number + 1)
    return Paged(list(page), page.start_index(), page.end_index(), page.paginator.count, *neighbours)


def as_download(response: R, name: str, extension: str) -> R:
    response["Content-Disposition"] = f'attachment; filename="{slugify(name)[:80] or "selfmodel"}.{extension}"'
    return response

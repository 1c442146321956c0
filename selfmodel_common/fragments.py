"""Answering an htmx request with only the part of the page that it will swap in."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django_htmx.http import push_url
from django_htmx.middleware import HtmxDetails

Context = dict[str, object]


class Fragment(NamedTuple):
    context: Callable[[], Context] = dict
    parameters: Collection[str] = ()  # The URL parameters that belong to this fragment.
    partial: str = ""  # The partial in the page's template. The default is the element's id.


def htmx_of(request: HttpRequest) -> HtmxDetails | None:
    """Return `request.htmx` if htmx sent the request. An error page may be rendered before the middleware sets it."""
    return getattr(request, "htmx", None) or None


def render_page(
    request: HttpRequest,
    template: str,
    context: Context,
    fragments: Mapping[str, Fragment],
    rest: Callable[[], Context] = dict,
) -> HttpResponse:
    """Render the fragment that htmx targets, or else the whole page.

    `fragments` is keyed by element id. `rest` returns the context that only the whole page needs.
    """
    htmx = htmx_of(request)
    if not (htmx and htmx.target and htmx.target in fragments):
        for more in (*(each.context for each in fragments.values()), rest):
            context |= more()
        return render(request, template, context)
    fragment = fragments[htmx.target]
    response = render(request, f"{template}#{fragment.partial or htmx.target}", context | fragment.context())
    if fragment.parameters:
        # Keep the rest of the browser's URL: other fragments may have changed it since this fragment was rendered.
        query = QueryDict(urlsplit(htmx.current_url or "").query, mutable=True)
        for name in fragment.parameters:
            query.setlist(name, request.GET.getlist(name))
        push_url(response, f"{request.path}?{query.urlencode()}")
    return response

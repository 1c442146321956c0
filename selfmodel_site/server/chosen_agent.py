"""Keeping a reader's chosen agent from page to page.

Views know only `?agent=<id>`. A cookie remembers the choice, and a URL with no query, as in the navigation, redirects
to the chosen agent. A URL that has its own filters is left alone, so that a link shows everyone the same page.
"""

from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from inventory.models import Agent
from selfmodel_common.fragments import htmx_of

_PAGES_OF_ANY_AGENTS = {
    *("overview", "mistakes", "audit", "alerts", "runs"),
    *("hosts", "capability", "gaps", "trials", "approvals"),
}
_PAGES_OF_ONE_AGENT = {"compare", "prompt", "connect"}
# These forms default to the chosen agent, but never change the choice.
_FORMS = {"record", "import", "log-gap", "upload-gaps"}
FOLLOWING_PAGES = _PAGES_OF_ANY_AGENTS | _PAGES_OF_ONE_AGENT | _FORMS
# The choice is not kept in the session, because reading a page must not wait for a database write.
_COOKIE = f"{settings.SESSION_COOKIE_NAME}_agent"


class ChosenAgentMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if response.status_code == HTTPStatus.OK and _makes_a_choice(request):
            if agent := _agent_with(request.GET["agent"]):
                response.set_cookie(_COOKIE, str(agent.pk), secure=request.is_secure(), httponly=True, samesite="Lax")
            else:
                response.delete_cookie(_COOKIE, samesite="Lax")
        return response

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        follows = _page(request) in FOLLOWING_PAGES and not request.GET
        if follows and (agent := _agent_with(request.COOKIES.get(_COOKIE, ""))):
            return HttpResponseRedirect(f"{request.path}?agent={agent.pk}")
        return None


def _page(request: HttpRequest) -> str | None:
    return request.resolver_match.url_name if request.resolver_match and request.method == "GET" else None


def _makes_a_choice(request: HttpRequest) -> bool:
    page = _page(request)
    if page not in _PAGES_OF_ANY_AGENTS | _PAGES_OF_ONE_AGENT or "agent" not in request.GET:
        return False
    htmx = htmx_of(request)
    if htmx and htmx.current_url and urlsplit(htmx.current_url).path != request.path:
        return False  # Another page is loading a fragment of this page.
    if htmx and htmx.target == "arrivals":
        return False  # The Connect page polls by itself, perhaps in a forgotten tab.
    if page in _PAGES_OF_ANY_AGENTS or _COOKIE in request.COOKIES:
        return True
    # A one-agent page defaults to the first agent and submits it with any other filter, which is not a choice.
    return _agent_with(request.GET["agent"]) != Agent.objects.first()


def _agent_with(pk: str) -> Agent | None:
    return Agent.objects.filter(pk=pk).first() if pk.isdecimal() and len(pk) < 19 else None

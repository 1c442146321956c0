from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import resolve_url
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils.cache import patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from reliability.telemetry.wire import MAX_BODY
from selfmodel_common.errors import InvalidRequest, NotFound, TooLarge
from selfmodel_common.fragments import htmx_of
from selfmodel_common.transactions import reads_consistently
from selfmodel_common.views import problem_page
from selfmodel_site.api import error_reply, refuse

View = Callable[[HttpRequest], HttpResponse]

_MEGABYTE = 1024 * 1024


def api_shortcut(get_response: View) -> View:
    """Answer API calls here, in JSON whatever happens. They need no session, cookie or CSRF check."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not is_api_call(request):
            return get_response(request)
        try:
            request.resolver_match = route = _route(request.path_info)
        except Resolver404:
            return refuse(request, NotFound("No such route. /v1/docs lists them."))
        if is_too_large(request):
            return refuse(request, TooLarge(f"A body can be {body_limit(request) // _MEGABYTE} MB at most."))
        try:
            request.GET  # noqa: B018 (Parsing it is what may fail.)
        except SuspiciousOperation:
            return refuse(request, InvalidRequest("The URL has too many parameters."))
        response: HttpResponse = route.func(request, **route.kwargs)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = response["Allow"]
            response = error_reply(response.status_code, "MethodNotAllowed", f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return middleware


def is_api_call(request: HttpRequest) -> bool:
    path = request.path_info
    return (path.startswith(("/v1/", "/api/v1/")) and path not in {"/v1/docs", "/api/v1/docs"}) or path == "/metrics"


@lru_cache(maxsize=64)  # Otherwise each call tries the API's patterns in turn.
def _route(path: str) -> ResolverMatch:
    match = resolve(path)
    if match.url_name == "api-root":
        raise Resolver404
    return match


def body_limit(request: HttpRequest) -> int:
    name = request.path_info.rpartition("/")[2]
    if name == "imports" or not is_api_call(request):
        return int(settings.MAX_UPLOAD_SIZE)
    return MAX_BODY if name in ("traces", "logs", "metrics") else int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def is_too_large(request: HttpRequest) -> bool:
    length: str = request.META.get("CONTENT_LENGTH") or ""
    return length.isdecimal() and int(length) > body_limit(request)


def upload_limit(get_response: View) -> View:
    """Refuse an oversized upload before anything parses it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not is_too_large(request):
            return get_response(request)
        limit = body_limit(request) // _MEGABYTE
        advice = f"An upload can be {limit} MB at most. The import_outcomes command takes a file of any size."
        return problem_page(request, TooLarge.status, "That file is too large", advice)

    return middleware


def htmx_replies(get_response: View) -> View:
    """Keep a fragment from being cached as the page, and a sign-in form from being swapped in as a fragment."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if htmx_of(request) and response.get("Location", "").startswith(resolve_url(settings.LOGIN_URL)):
            return HttpResponseClientRefresh()
        if response.get("Content-Type", "").startswith("text/html"):
            patch_vary_headers(response, ["HX-Request", "HX-Target"])
        return response

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        """After a form, signing in leads back to the page that it was on, where its draft waits."""
        if request.method == "POST":
            return redirect_to_login(request.headers.get("Referer", "/"))  # The sign-in view refuses another site's.
        return super().handle_no_permission(request, view_func)


def client_address(request: HttpRequest) -> str:
    """Behind the proxy, the address that it added: the last one, which the caller cannot forge."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    return forwarded.rpartition(",")[2].strip() or str(request.META.get("REMOTE_ADDR", ""))


class ConsistentReadMiddleware(MiddlewareMixin):
    """It calls the view itself, so it must come after every middleware that can refuse one."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponse], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> HttpResponse | None:
        if request.method == "GET" and getattr(view, "login_required", True):  # Signing in may write on a GET.
            return reads_consistently(view)(request, *args, **kwargs)
        return None

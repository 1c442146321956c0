"""Middleware for pages."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from http import HTTPStatus
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import resolve_url
from django.utils import timezone
from django.utils.cache import patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from selfmodel_common.errors import TooLarge
from selfmodel_common.fragments import htmx_of
from selfmodel_common.transactions import reads_consistently
from selfmodel_common.views import problem_page
from selfmodel_site.server.api_calls import MEGABYTE, body_limit, is_too_large

View = Callable[[HttpRequest], HttpResponse]

_known_zones = cache(available_timezones)
_RECEIPT_LIFETIME = 7 * 24 * 60 * 60  # Seconds. A draft in drafts.js lasts as long.


def upload_limit(get_response: View) -> View:
    """Refuse an oversized upload before anything parses it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not is_too_large(request):
            return get_response(request)
        limit = body_limit(request) // MEGABYTE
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
        """After a POST, make signing in lead back to the form's page, where the form's draft is waiting."""
        if request.method == "POST":
            # The sign-in view refuses to redirect to another site.
            return redirect_to_login(request.headers.get("Referer", "/"))
        return super().handle_no_permission(request, view_func)


def client_address(request: HttpRequest) -> str:
    """Return the caller's IP address. Behind the proxy that is the last forwarded address, which cannot be forged."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    return forwarded.rpartition(",")[2].strip() or str(request.META.get("REMOTE_ADDR", ""))


class ConsistentReadMiddleware(MiddlewareMixin):
    """Runs a GET in `consistent_read`. It calls the view itself, so list it after any middleware that can refuse."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponse], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> HttpResponse | None:
        if request.method == "GET" and getattr(view, "login_required", True):  # Signing in may write on a GET.
            return reads_consistently(view)(request, *args, **kwargs)
        return None


def reader_zone(get_response: View) -> View:
    """Show and read times in the browser's zone, or in the site's zone if the browser names no zone that we know."""

    def middleware(request: HttpRequest) -> HttpResponse:
        name = request.COOKIES.get("selfmodel_zone")
        with timezone.override(name if name in _known_zones() else None):
            return get_response(request)

    return middleware


def draft_receipts(get_response: View) -> View:
    """Set a cookie once a view has received a draft. Until then the draft is kept, through any error or sign-in."""

    def middleware(request: HttpRequest) -> HttpResponse:
        is_signed_in_post = request.method == "POST" and request.user.is_authenticated
        response = get_response(request)
        if is_signed_in_post and response.status_code < HTTPStatus.BAD_REQUEST:
            draft = request.POST.get("draft-id", "")
            if re.fullmatch(r"[0-9a-z]{1,20}", draft):
                response.set_cookie(f"selfmodel_got_{draft}", "1", _RECEIPT_LIFETIME, secure=request.is_secure())
        return response

    return middleware

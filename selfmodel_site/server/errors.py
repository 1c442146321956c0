"""Error pages. They are rendered with no session or database, since either may be what failed."""

import sys
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from reliability.api.telemetry import in_callers_format
from selfmodel_common.errors import RETRY_AFTER, SEE_THE_LOG, Unavailable, is_full_disk
from selfmodel_common.views import problem_page
from selfmodel_site.api import refuse
from selfmodel_site.server.api_calls import is_api_call, is_worth_another_try


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address, and that it matches SELFMODEL_PUBLIC_URL if that is set."
    return problem_page(request, HTTPStatus.BAD_REQUEST, "That request cannot be read", advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem_page(request, HTTPStatus.FORBIDDEN, "Your role does not allow this", "An admin can change it.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.path in (reverse("login"), reverse("setup")) and request.user.is_authenticated:
        # This is a second click. The first click signed the person in, which changed the CSRF token.
        return redirect("overview")
    advice = "Reload the page and send it again. Behind a TLS proxy, SELFMODEL_PUBLIC_URL must be set."
    return problem_page(request, HTTPStatus.FORBIDDEN, "That form has expired", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem_page(request, HTTPStatus.NOT_FOUND, "Nothing is here", "It may have been merged or deleted.")


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if is_full_disk(error):
        return no_room(request)
    if is_worth_another_try(error):
        return _unavailable(request, "The database is down or busy", "Try again in a moment.")
    return problem_page(request, HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong", SEE_THE_LOG)


def no_room(request: HttpRequest) -> HttpResponse:
    return _unavailable(request, "The server's disk is full", "Try again once it has room.")


def _unavailable(request: HttpRequest, title: str, advice: str) -> HttpResponse:
    if is_api_call(request):
        return in_callers_format(request, refuse(request, Unavailable(f"{title}. {advice}")))
    response = problem_page(request, HTTPStatus.SERVICE_UNAVAILABLE, title, advice)
    response["Retry-After"] = RETRY_AFTER
    return response

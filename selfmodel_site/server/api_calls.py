"""Routing an API call to its view. API calls skip sessions, cookies and CSRF checks, and get their errors as JSON."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, SuspiciousOperation
from django.db import Error, IntegrityError
from django.http import HttpRequest, HttpResponse
from django.middleware.security import SecurityMiddleware
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils.log import log_response

from reliability.api.telemetry import in_callers_format, is_export
from reliability.models import Correction
from reliability.telemetry.wire import MAX_BODY
from selfmodel_common.api import note_arrival
from selfmodel_common.batching import Threads
from selfmodel_common.errors import (
    FULL_DISK,
    SEE_THE_LOG,
    InvalidRequest,
    NotFound,
    TooLarge,
    Unavailable,
    is_full_disk,
)
from selfmodel_common.shared.text import one_line
from selfmodel_common.transactions import is_outage
from selfmodel_site.api import error_reply, refuse
from selfmodel_site.health import note_full_database

logger = logging.getLogger(__name__)

MEGABYTE = 1024 * 1024
_LARGEST_ON_THE_LOOP = 64 * 1024  # Bytes. Validating a longer body on the loop could keep every other caller waiting.


def api_shortcut(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """The middleware that answers API calls, ahead of the middleware that only pages need."""
    return lambda request: (
        in_callers_format(request, _answer(request)) if is_api_call(request) else get_response(request)
    )


def _answer(request: HttpRequest) -> HttpResponse:
    note_arrival(request)
    try:
        request.resolver_match = route = _route(request.path_info)
    except Resolver404:
        return refuse(request, NotFound("No such route. /v1/docs lists them."))
    if is_too_large(request):
        return refuse(request, TooLarge(f"A body can be {body_limit(request) // MEGABYTE} MB at most."))
    try:
        request.GET  # noqa: B018 (Reading the attribute parses the query, which may fail.)
    except SuspiciousOperation:
        return refuse(request, InvalidRequest("The URL has too many parameters."))
    view: Any = async_to_sync(route.func) if iscoroutinefunction(route.func) else route.func
    try:
        response: HttpResponse = view(request, **route.kwargs)
    except Exception as error:
        return _failure_reply(request, error)
    if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        allowed = response["Allow"]
        response = error_reply(response.status_code, "MethodNotAllowed", f"This route takes {allowed}.")
        response["Allow"] = allowed
    return response


def needs_no_thread(request: HttpRequest) -> bool:
    """Whether the request is a small call to an async view, and no middleware would refuse or redirect it."""
    is_plain = request.method == "POST" and is_api_call(request) and not request.META["QUERY_STRING"]
    is_redirected = settings.SECURE_SSL_REDIRECT and not request.is_secure()
    if is_plain and not is_redirected and int(request.META["CONTENT_LENGTH"]) <= _LARGEST_ON_THE_LOOP:
        with suppress(Resolver404):
            return iscoroutinefunction(_route(request.path_info).func)
    return False


async def answer_on_the_loop(request: HttpRequest, security: SecurityMiddleware, threads: Threads) -> HttpResponse:
    """Await the view directly. Django's own async handler would move to a thread and back for each middleware."""
    request.resolver_match = route = _route(request.path_info)
    try:
        response: HttpResponse = await route.func(request, **route.kwargs)
    except Exception as error:
        # Classifying any error but an outage may take a query, and queries must not run on the loop.
        response = (
            _failure_reply(request, error) if is_outage(error) else await threads.run(_failure_reply, request, error)
        )
    if response.status_code >= HTTPStatus.BAD_REQUEST:
        log_response("%s: %s", response.reason_phrase, request.path, response=response, request=request)
    return security.process_response(request, response)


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
    if request.path_info.endswith("/imports") or not is_api_call(request):
        return int(settings.MAX_UPLOAD_SIZE)
    return MAX_BODY if is_export(request) else int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def is_too_large(request: HttpRequest) -> bool:
    length: str = request.META.get("CONTENT_LENGTH") or ""
    return length.isdecimal() and int(length) > body_limit(request)


def is_worth_another_try(error: BaseException | None) -> bool:
    """Whether the database is unavailable, or a merge or deletion took away a row that the request had just read."""
    if isinstance(error, IntegrityError | ObjectDoesNotExist):
        try:
            return Correction.objects.deleted_lately().exists()
        except Error as failure:
            return is_outage(failure)
    return is_outage(error)


def _failure_reply(request: HttpRequest, error: Exception) -> HttpResponse:
    if is_full_database := is_full_disk(error.__cause__):
        note_full_database()
    if is_full_database or is_full_disk(error):
        logger.warning("The disk is full: %s", one_line(str(error)))
        return refuse(request, Unavailable(FULL_DISK))
    if is_worth_another_try(error):
        logger.warning("The database is unavailable: %s", one_line(str(error)))
        return refuse(request, Unavailable("The database is down or busy. Try again."))
    logger.error("%s failed", request.path, exc_info=error)
    return error_reply(HTTPStatus.INTERNAL_SERVER_ERROR, "ServerError", SEE_THE_LOG)

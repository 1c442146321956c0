"""A form that is sent twice is acted on once, whichever servers the two requests reach.

The first request claims a `Submission` row. If the view redirects, the row keeps the redirect, and a repeat gets the
same redirect. Any other response, such as a form with errors, frees the row. So a view that writes and does not
redirect must handle repeats itself, as the pages that show a new secret do.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.db import DatabaseError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.utils.html import conditional_escape
from django.utils.safestring import mark_safe

from inventory.agents.locking import writing
from selfmodel_common.views import problem_page, submission_of
from selfmodel_site.models import Submission

PATIENCE = 20  # Seconds that a repeat waits for the first request's response.
_POLL_INTERVAL = 0.05
_REMEMBERED_FOR = timedelta(days=1)


class OnceMiddleware(MiddlewareMixin):
    """Runs a posted form's view once. It calls the view itself, so list it after any middleware that can refuse."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponse], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> HttpResponse | None:
        if request.method != "POST" or not request.user.is_authenticated:
            return None
        if not (fingerprint := submission_of(request, "once")):
            return None
        row = Submission.objects.filter(fingerprint=fingerprint)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            earlier = row.first()
            if earlier is None and _claim(fingerprint):
                return _first_answer(request, row, lambda: view(request, *args, **kwargs))
            if earlier and earlier.location:
                return _same_answer(request, earlier)
            time.sleep(_POLL_INTERVAL)
        advice = "It is still being done, or was cut short. See what became of it before you fill it in again."
        return problem_page(request, HTTPStatus.CONFLICT, "That form was already sent", advice)


def forget_submissions() -> None:
    old = Submission.objects.filter(at__lt=timezone.now() - _REMEMBERED_FOR)
    if old.exists():
        with writing():
            old.delete()


def _claim(fingerprint: str) -> bool:
    with writing():
        return Submission.objects.get_or_create(fingerprint=fingerprint)[1]


def _first_answer(request: HttpRequest, row: QuerySet[Submission], view: Callable[[], HttpResponse]) -> HttpResponse:
    location = ""
    try:
        response = view()
        location = response.get("Location", "")
        return response
    finally:
        # A failure here must not replace the view's own response or error.
        with suppress(DatabaseError), writing():
            if location:
                row.update(location=location, messages=_unread_messages(request))
            else:
                row.delete()


def _same_answer(request: HttpRequest, earlier: Submission) -> HttpResponse:
    # After a double click, the browser drops the first response, along with the messages in its cookie.
    unread = _unread_messages(request)
    for html in earlier.messages:
        if html not in unread:
            messages.info(request, mark_safe(html))
    messages.info(request, "That form was sent twice, and counted once.")
    return HttpResponseRedirect(earlier.location)


def _unread_messages(request: HttpRequest) -> list[str]:
    """Return the pending messages as HTML, without marking them as read."""
    storage: Any = messages.get_messages(request)
    found = [str(conditional_escape(each.message)) for each in storage]
    storage.used = False
    return found

"""The server's side of the scripts that every page runs: static/zone.js and static/drafts.js."""

import re
from functools import cache
from http import HTTPStatus
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from selfmodel_site.server.middleware import View

_known_zones = cache(available_timezones)
_RECEIPT_LIFETIME = 7 * 24 * 60 * 60  # Seconds: as long as a draft lasts.


def reader_zone(get_response: View) -> View:
    """Show and read times in the browser's zone, or in the site's if it names none that we know."""

    def middleware(request: HttpRequest) -> HttpResponse:
        name = request.COOKIES.get("selfmodel_zone")
        with timezone.override(name if name in _known_zones() else None):
            return get_response(request)

    return middleware


def draft_receipts(get_response: View) -> View:
    """Tell the browser that a view got its draft. Until then it keeps it, through any error or sign-in."""

    def middleware(request: HttpRequest) -> HttpResponse:
        is_signed_in_post = request.method == "POST" and request.user.is_authenticated
        response = get_response(request)
        if is_signed_in_post and response.status_code < HTTPStatus.BAD_REQUEST:
            draft = request.POST.get("draft-id", "")
            if re.fullmatch(r"[0-9a-z]{1,20}", draft):
                response.set_cookie(f"selfmodel_got_{draft}", "1", _RECEIPT_LIFETIME, secure=request.is_secure())
        return response

    return middleware

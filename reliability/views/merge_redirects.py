"""What becomes of the addresses of a domain that was merged into another."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from reliability.models import Domain

R = TypeVar("R", bound=HttpResponseBase)


def follows_merges(view: Callable[..., R]) -> Callable[..., R | HttpResponse]:
    """Send the same request on to the domain that took this one in."""

    def onward(request: HttpRequest, successor: Domain) -> HttpResponse:
        address = re.sub(r"^/domains/\d+/", successor.get_absolute_url(), request.get_full_path())
        return redirect(address, preserve_request=True)

    return _unless_merged(view, onward)


def stops_at_merges(view: Callable[..., R]) -> Callable[..., R | HttpResponse]:
    """For a correction, which must not fall on another domain than the one that was meant."""

    def onward(request: HttpRequest, successor: Domain) -> HttpResponse:
        messages.info(request, "That domain has been merged into this one.")
        return redirect(successor)

    return _unless_merged(view, onward)


def _unless_merged(
    view: Callable[..., R], onward: Callable[[HttpRequest, Domain], HttpResponse]
) -> Callable[..., R | HttpResponse]:
    @wraps(view)
    def checked(request: HttpRequest, pk: int, **arguments: Any) -> R | HttpResponse:
        try:
            return view(request, pk, **arguments)
        except Http404:
            # The log moves with every merge, so this finds the end of a chain of them.
            if successor := Domain.objects.filter(log__merged_id=pk).order_by("log__id").last():
                return onward(request, successor)
            raise

    return checked

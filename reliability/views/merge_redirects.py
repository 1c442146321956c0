"""Redirecting the addresses of a domain that was merged into another."""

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
    """Decorate a view so that a request for a merged domain is repeated on the domain that it was merged into."""

    def onward(request: HttpRequest, successor: Domain) -> HttpResponse:
        address = re.sub(r"^/domains/\d+/", successor.get_absolute_url(), request.get_full_path())
        return redirect(address, preserve_request=True)

    return _unless_merged(view, onward)


def stops_at_merges(view: Callable[..., R]) -> Callable[..., R | HttpResponse]:
    """Decorate a view so that a request for a merged domain only opens the page of the domain that it was merged into.

    Corrections use this, because a correction must not be applied to another domain than the one that was meant.
    """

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
            # Log entries move with every merge, so this finds the last domain in a chain of merges.
            if successor := Domain.objects.filter(log__merged_id=pk).order_by("log__id").last():
                return onward(request, successor)
            raise

    return checked

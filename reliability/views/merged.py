"""What becomes of the addresses of a domain that was merged into another."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import resolve, reverse

from reliability.models import Domain

View = Callable[..., HttpResponseBase]


def follows_merges(view: View) -> View:
    """Send the same request on to the domain that took this one in."""

    def onward(request: HttpRequest, successor: Domain) -> HttpResponseBase:
        route = resolve(request.path_info)
        address = reverse(route.view_name, kwargs=route.captured_kwargs | {"pk": successor.pk}, query=request.GET)
        return redirect(address, preserve_request=True)

    return _unless_merged(view, onward)


def stops_at_merges(view: View) -> View:
    """For a correction, which must not fall on another domain than the one that was meant."""

    def onward(request: HttpRequest, successor: Domain) -> HttpResponseBase:
        messages.info(request, "That domain has been merged into this one.")
        return redirect(successor)

    return _unless_merged(view, onward)


def _unless_merged(view: View, onward: Callable[[HttpRequest, Domain], HttpResponseBase]) -> View:
    @wraps(view)
    def checked(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
        try:
            return view(request, pk, **arguments)
        except Http404:
            # The log moves with every merge, so this finds the end of a chain of them.
            if successor := Domain.objects.filter(log__merged_id=pk).order_by("log__id").last():
                return onward(request, successor)
            raise

    return checked

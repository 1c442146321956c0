"""Decorators that restrict a view to reviewers or to admins."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]

reviewers_only = permission_required("inventory.review", raise_exception=True)
# No role is given this permission, so only superusers have it.
admins_only = permission_required("inventory.delete_agent", raise_exception=True)


def reviewers_may_post(view: View[P]) -> View[P]:
    """Let any signed-in person read the page, but only reviewers post to it."""
    guarded = reviewers_only(view)

    @wraps(view)
    def checked(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        return (view if request.method in {"GET", "HEAD"} else guarded)(request, *args, **kwargs)

    return checked

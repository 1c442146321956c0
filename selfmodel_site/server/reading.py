"""A page sees the database as it was at one moment, whatever is merged or deleted while it is drawn."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from selfmodel_common.transactions import reads_consistently


class ConsistentReadMiddleware(MiddlewareMixin):
    """It calls the view itself, so it must come after every middleware that can refuse one."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponse], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> HttpResponse | None:
        if request.method == "GET" and getattr(view, "login_required", True):  # Signing in may write on a GET.
            return reads_consistently(view)(request, *args, **kwargs)
        return None

"""Helpers for views: forms, downloads and error pages."""

from http import HTTPStatus
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.text import slugify

from selfmodel_common.fragments import htmx_of

R = TypeVar("R", bound=HttpResponseBase)


def posted(request: HttpRequest) -> Any:
    """A form's data: what was posted, even if that is nothing, or else None."""
    return request.POST if request.method == "POST" else None


def as_download(response: R, name: str, extension: str) -> R:
    response["Content-Disposition"] = f'attachment; filename="{slugify(name)[:80] or "selfmodel"}.{extension}"'
    return response


def problem_page(request: HttpRequest, status: HTTPStatus, title: str, advice: str) -> HttpResponse:
    if htmx_of(request):  # The page's script shows this as a message.
        return HttpResponse(f"{title}. {advice}", status=status, content_type="text/plain; charset=utf-8")
    return HttpResponse(render_to_string("problem.html", {"title": title, "advice": advice}), status=status)

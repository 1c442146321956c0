"""Helpers for views: forms, downloads and error pages."""

import hashlib
from http import HTTPStatus
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import slugify

from selfmodel_common.fragments import htmx_of

R = TypeVar("R", bound=HttpResponseBase)


def posted(request: HttpRequest) -> Any:
    """Return the data to bind a form to: `request.POST` on a POST, even if it is empty, and otherwise None."""
    return request.POST if request.method == "POST" else None


def way_back(request: HttpRequest) -> str:
    """Return the path of the page on this site from which the form was reached, or ""."""
    htmx = htmx_of(request)
    origin = (htmx and htmx.current_url_abs_path) or request.GET.get("next", "")
    return origin if origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None) else ""


def submission_of(request: HttpRequest, purpose: str) -> str:
    """Return a secret that is the same whenever one rendering of a page posts the same content, or "" if no page did.

    Django masks the CSRF token afresh each time it renders a page, so no form needs a token of its own for this.
    """
    if request.POST.get("csrfmiddlewaretoken", "") in ("", request.COOKIES.get(settings.CSRF_COOKIE_NAME)):
        return ""
    fields = sorted((name, values) for name, values in request.POST.lists() if name != "draft-id")
    files = [(name, each.name, _digest_of(each)) for name, uploads in request.FILES.lists() for each in uploads]
    content = repr((request.user.pk, request.get_full_path(), fields, files))
    return salted_hmac(f"submission {purpose}", content, algorithm="sha256").hexdigest()


def _digest_of(upload: Any) -> str:
    found = hashlib.sha256()
    for chunk in upload.chunks():
        found.update(chunk)
    upload.seek(0)
    return found.hexdigest()


def as_download(response: R, name: str, extension: str) -> R:
    response["Content-Disposition"] = f'attachment; filename="{slugify(name)[:80] or "selfmodel"}.{extension}"'
    return response


def problem_page(request: HttpRequest, status: HTTPStatus, title: str, advice: str) -> HttpResponse:
    if htmx_of(request):  # app.js shows the plain text as a message.
        return HttpResponse(f"{title}. {advice}", status=status, content_type="text/plain; charset=utf-8")
    return HttpResponse(render_to_string("problem.html", {"title": title, "advice": advice}), status=status)

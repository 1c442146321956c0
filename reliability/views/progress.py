"""A correction that outlasts its request."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from reliability.corrections import finish_if_quick
from reliability.models import Correction
from selfmodel_common.fragments import htmx_of


def see_through(request: HttpRequest, job: Correction, done: str) -> bool:
    """Finish the correction and say `done`, or else say that it goes on. Returns whether it has ended."""
    has_ended = finish_if_quick(job)
    messages.success(request, done if has_ended else "That takes a while. It goes on if you leave this page.")
    return has_ended


@require_safe
def correction_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Correction.objects.defer("packed_ids"), pk=pk)
    is_poll = (htmx := htmx_of(request)) and not htmx.boosted
    return render(request, f"reliability/{'parts/under_way' if is_poll else 'correction'}.html", {"job": job})

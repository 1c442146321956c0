"""The inventory's host page, with the host's latest outcomes added."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from inventory.models import Host
from inventory.views.hosts import host_context
from reliability.domains.samples import newest_first, with_names


@require_safe
def host_page(request: HttpRequest, pk: int) -> HttpResponse:
    host = get_object_or_404(Host.objects.select_related("agent"), pk=pk, former_key=None)
    samples = with_names(newest_first(host.samples.all()))[:15]
    return render(request, "reliability/host.html", {**host_context(request, host), "samples": samples})

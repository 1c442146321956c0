"""The Connect page, which shows the commands that connect an agent, and the agent's first reports as they arrive."""

from http import HTTPStatus
from urllib.parse import urlencode

from django.db.models import Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views.forms import AgentField
from reliability.models import OtlpExport
from selfmodel_common.forms import FilterForm, IdField
from selfmodel_common.fragments import Context, htmx_of
from selfmodel_common.names import digest


class ConnectFilter(FilterForm):
    agent = AgentField()
    key = IdField()


@require_safe
def connect_page(request: HttpRequest) -> HttpResponse:
    filters = ConnectFilter(request.GET)
    agent = filters.chosen("agent") or Agent.objects.first()
    context: Context = {"filters": filters, "agent": agent}
    if agent:
        context["arrivals"] = found = arrivals(agent, filters.chosen("key"))
        if (htmx := htmx_of(request)) and htmx.target == "arrivals":
            # Swap nothing if nothing changed, or a screen reader would read the list out at every poll.
            if request.GET.get("seen") == found["version"]:
                return HttpResponse(status=HTTPStatus.NO_CONTENT)
            return render(request, "connect/arrivals.html", context)
    return render(request, "connect/connect.html", context)


def arrivals(agent: Agent, key_id: int | None = None) -> Context:
    """Return the agent's latest report of each kind. Given `key_id`, only use of that key counts as connecting."""
    keys = agent.keys.filter(pk=key_id) if key_id else agent.keys.all()
    exports = OtlpExport.objects.filter(Q(spans__gt=0) | Q(logs__gt=0), agent=agent)
    used_at = keys.aggregate(at=Max("last_used_at"))["at"]
    host = agent.hosts.exclude(surveyed_at=None).order_by("-surveyed_at", "-id").first()
    sample = agent.samples.select_related("domain").order_by("-occurred_at", "-id").first()
    exported_at = exports.aggregate(at=Max("received_at"))["at"]
    version = digest(repr((used_at, host and host.surveyed_at, sample and sample.pk, exported_at)))
    return {
        "is_connected": bool(used_at and (host or sample or exported_at)),
        "used_at": used_at,
        "host": host,
        "sample": sample,
        "exported_at": exported_at,
        "version": version,
        "next_look": f"{reverse('connect')}?{urlencode({'agent': agent.pk, 'key': key_id or '', 'seen': version})}",
        "is_of_one_key": bool(key_id),
    }

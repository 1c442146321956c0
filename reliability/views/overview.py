from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from inventory.freshness import freshness_of
from inventory.models import Agent, Gap, Host
from inventory.pages import paginate
from inventory.ranking import grouped, ranked_keys
from reliability.filters import DomainFilter
from reliability.models import Domain

_GLANCE = 5


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    form = DomainFilter(request.GET)
    domains, hosts = Domain.objects.prefetch_related("agent"), Host.objects.current()
    if agent := form.chosen("agent"):
        domains, hosts = domains.filter(agent=agent), hosts.filter(agent=agent)
    surveyed = freshness_of(hosts.exclude(surveyed_at=None))
    stale = [row for row in surveyed if row.why_stale]
    gaps = Gap.objects.open().filter(host__in=hosts)
    context = {
        "form": form,
        "agent": agent,
        "agents": list(Agent.objects.all()),
        "any_domains": domains.exists(),
        "domains": paginate(request, form.apply(domains), 50),
        "active_count": domains.active().count(),
        "weak_count": domains.weak().count(),
        "host_count": len(surveyed),
        "stale_count": len(stale),
        "stale": stale[:_GLANCE],
        "gap_count": gaps.count(),
        "gaps": grouped(gaps, ranked_keys(gaps)[:_GLANCE]),
    }
    return render(request, "reliability/overview.html", context)

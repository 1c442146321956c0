from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.gaps import grouped, ranked_keys
from inventory.models import Agent, Gap, Host
from inventory.surveys import freshness_of
from reliability.models import Domain
from reliability.views.filters import DomainFilter
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate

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
    return render_page(request, "reliability/overview.html", context, {"results": Fragment()})

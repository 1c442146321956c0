from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.gaps import grouped, ranked_keys
from inventory.models import Agent, Gap, Host
from inventory.surveys import freshness_of
from reliability.causes import stored_assessment
from reliability.models import Alert, Domain, DomainQuerySet
from reliability.views.filters import DomainFilter
from selfmodel_common.fragments import Context, Fragment, render_page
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
        **_troubles(domains.active()),
    }
    return render_page(request, "reliability/overview.html", context, {"results": Fragment()})


def _troubles(domains: DomainQuerySet) -> Context:
    """Open alerts, then the findings that no alert tells. The healthiest lead, since the list hides them."""
    alerts = Alert.objects.open().filter(domain__in=domains)
    troubled = domains.filter(assessment__has_trouble=True).exclude(pk__in=alerts.values("domain"))
    shown = list(troubled.select_related("assessment").order_by("-score", "id")[:_GLANCE])
    awake_first = F("snoozed_until").asc(nulls_first=True)
    return {
        "alerts": list(alerts.select_related("domain__agent").order_by(awake_first, "-id")[:_GLANCE]),
        "alert_count": alerts.count(),
        "findings": [(domain, found.trouble) for domain in shown if (found := stored_assessment(domain))],
        "more_findings": troubled.count() - len(shown),
    }

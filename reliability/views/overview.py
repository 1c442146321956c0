from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.gaps import grouped, ranked_keys
from inventory.models import Agent, Gap, Host
from inventory.surveys import freshness_of
from reliability.causes import stored_assessment
from reliability.models import SILENT_AFTER, Alert, Correction, Domain, DomainQuerySet
from reliability.views.heat_map import heat_map
from reliability.views.overview_filters import AgentPicker, DomainFilter, in_view, long_silent
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate

_GLANCE = 5
_FEWEST_FINDINGS = 2  # However many alerts there are.


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    form = DomainFilter(request.GET)
    domains, hosts = Domain.objects.prefetch_related("agent"), Host.objects.live()
    if agent := form.chosen("agent"):
        domains, hosts = domains.filter(agent=agent), hosts.filter(agent=agent)
    current = in_view(domains)
    silent = domains.active().filter(long_silent()).count()
    all_silent = silent > 0 and current.filter(long_silent()).exists()
    context: Context = {
        "form": form,
        "agent": agent,
        "agents": list(Agent.objects.all()),
        "all_silent": all_silent,
        "set_aside": 0 if all_silent else silent,
        "silent_days": SILENT_AFTER.days,
    }

    def listing() -> Context:
        return {"domains": paginate(request, form.apply(domains, current), 15), "since": form.since}

    def rest() -> Context:
        return {
            "corrections": Correction.objects.under_way().defer("packed_ids").order_by("id"),
            "picker": AgentPicker(request.GET),
            "any_domains": domains.exists(),
            "active_count": current.count(),
            "weak_count": current.weak().count(),
            **_troubles(domains, current),
            **_inventory(hosts),
        }

    fragments = {"results": Fragment(listing), "heat-map": Fragment(lambda: heat_map(request, current), ["map"])}
    return render_page(request, "reliability/overview.html", context, fragments, rest)


def _troubles(domains: DomainQuerySet, current: DomainQuerySet) -> Context:
    """Open alerts, then the findings that no alert tells.

    Alerts that can say more than "weak" lead. So do the findings of the healthiest domains, since the list hides them.
    """
    alerts = Alert.objects.open().filter(domain__in=domains.active())
    ranked = alerts.awake().alias(is_vague=Q(kind="weak")).order_by("is_vague", "domain__score", "id")
    awake = list(ranked.select_related("domain__agent")[:_GLANCE])
    troubled = current.filter(assessment__has_trouble=True).exclude(pk__in=alerts.values("domain"))
    shown = troubled.select_related("assessment").order_by("-score", "id")[: _GLANCE + _FEWEST_FINDINGS - len(awake)]
    findings = [(domain, found.trouble) for domain in shown if (found := stored_assessment(domain))]
    alert_count, finding_count = alerts.awake().count(), troubled.count()
    return {
        "alerts": awake,
        "alert_count": alert_count,
        "more_alerts": alert_count - len(awake),
        "snoozed_count": alerts.count() - alert_count,
        "findings": findings,
        "finding_count": finding_count,
        "more_findings": finding_count - len(findings),
    }


def _inventory(hosts: QuerySet[Host]) -> Context:
    surveyed = freshness_of(hosts.select_related("agent").exclude(surveyed_at=None))
    stale = [row for row in surveyed if row.is_stale]
    gaps = Gap.objects.open().filter(host__in=hosts)
    return {
        "host_count": len(surveyed),
        "stale_count": len(stale),
        "stale": stale[:_GLANCE],
        "gap_count": gaps.count(),
        "gaps": grouped(gaps, ranked_keys(gaps)[:_GLANCE]),
    }

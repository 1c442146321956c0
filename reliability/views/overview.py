"""The overview: the team's alerts, findings and domains."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from inventory.gaps.listing import grouped, ranked_keys
from inventory.models import Agent, Gap, Host
from inventory.surveys.in_force import freshness_of
from inventory.views.forms import AgentField
from reliability.audit.sections import score_before
from reliability.diagnosis.assessments import stored_assessment
from reliability.models import SILENT_AFTER, Alert, Correction, Domain, DomainQuerySet
from reliability.views.mistakes import leading_mistakes
from selfmodel_common.conditions import matching
from selfmodel_common.forms import FilterForm, LineField
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate

_LISTED = 5
_FEWEST_FINDINGS = 2  # There is room for this many findings, however many alerts there are.


class AgentPicker(FilterForm):
    agent = AgentField(
        empty_label="All agents", error_messages={"invalid_choice": "There is no such agent, so all are shown."}
    )


def long_silent() -> Q:
    return Q(last_sample_at__lt=timezone.now() - SILENT_AFTER)


def in_view(domains: DomainQuerySet) -> DomainQuerySet:
    """Return the active domains, less the long-silent ones unless all are silent, as after importing old results."""
    live = domains.active().exclude(long_silent())
    return live if live.exists() else domains.active()


class DomainFilter(FilterForm):
    _ORDERS: dict[str, Any] = {
        "fall": F("change").asc(nulls_last=True),
        "samples": "-sample_count",
        "recent": F("last_sample_at").desc(nulls_last=True),
    }

    q = LineField(label="Search", hint="Domain or owner")
    show = forms.ChoiceField(
        choices=[
            ("", "Active"),
            ("weak", "Weak"),
            ("finding", "With a finding"),
            ("silent", "Long silent"),
            ("archived", "Archived"),
            ("void", "All voided"),
        ]
    )
    sort = forms.ChoiceField(
        choices=[
            ("", "Weakest first"),
            ("fall", "Biggest fall"),
            ("recent", "Latest activity"),
            ("samples", "Most samples"),
            ("name", "Name"),
        ]
    )
    days = forms.ChoiceField(
        label="Change over", choices=[("1", "24 hours"), ("", "7 days"), ("30", "30 days"), ("90", "90 days")]
    )
    agent = AgentField(widget=forms.HiddenInput)

    def __init__(self, query: Any) -> None:
        super().__init__({"days": ""} | query.dict())
        self.errors.pop("agent", None)  # The agent picker shows this error.

    @property
    def since(self) -> datetime:
        return timezone.now() - timedelta(int(self.chosen("days") or 7))

    def apply(self, domains: DomainQuerySet, current: DomainQuerySet) -> DomainQuerySet | list[Domain]:
        """Filter and sort the domains, and give each its earlier score as `then`. `current` is `in_view(domains)`."""
        if text := self.chosen("q"):  # A search also finds silent domains.
            domains = domains.filter(matching(text, "name", "owner"))
            current = domains.active()
        shown = {
            "weak": current.weak(),
            "finding": current.filter(assessment__has_trouble=True),
            "silent": domains.active().filter(long_silent()),
            "archived": domains.archived().staying(),
            "void": domains.filter(sample_count=0).staying(),
        }
        listed = shown.get(self.chosen("show"), current).annotate(then=score_before(self.since))
        if self.chosen("sort") == "name":  # Sort in Python, since the two databases sort text differently.
            return sorted(listed, key=lambda domain: (domain.name.casefold(), domain.pk))
        order = self._ORDERS.get(self.chosen("sort"), "score")
        return listed.alias(change=F("score") - F("then")).order_by(order, "id")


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
            "corrections": Correction.objects.unfinished().defer("packed_ids").order_by("id"),
            "picker": AgentPicker(request.GET),
            "any_domains": domains.exists(),
            "active_count": current.count(),
            "weak_count": current.weak().count(),
            **leading_mistakes(domains),
            **_troubles(domains, current),
            **_inventory(hosts),
        }

    return render_page(request, "reliability/overview.html", context, {"results": Fragment(listing)}, rest)


def _troubles(domains: DomainQuerySet, current: DomainQuerySet) -> Context:
    """Return the open alerts, and the findings of domains that have no alert.

    Alerts that say more than "weak" come first. Findings of the healthiest domains come first too, since the list of
    domains puts those domains last.
    """
    alerts = Alert.objects.open().filter(domain__in=domains.active())
    ranked = alerts.awake().alias(is_vague=Q(kind="weak")).order_by("is_vague", "domain__score", "id")
    awake = list(ranked.select_related("domain__agent")[:_LISTED])
    troubled = current.filter(assessment__has_trouble=True).exclude(pk__in=alerts.values("domain"))
    shown = troubled.select_related("assessment").order_by("-score", "id")[: _LISTED + _FEWEST_FINDINGS - len(awake)]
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
        "stale": stale[:_LISTED],
        "gap_count": gaps.count(),
        "gaps": grouped(gaps, ranked_keys(gaps)[:_LISTED]),
    }

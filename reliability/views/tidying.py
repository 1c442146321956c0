"""Archiving many domains at once, which makes room for new ones."""

from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from inventory.models import Agent
from inventory.views.access import reviewers_only
from inventory.views.forms import AgentField
from reliability.corrections.domains import archive_all
from reliability.domains.lookup import MAX_DOMAINS, MAX_WITH_ARCHIVED
from reliability.models import SILENT_AFTER, Domain, DomainQuerySet
from reliability.views.corrections import signature
from reliability.views.forms import ReasonForm
from reliability.views.overview import long_silent
from selfmodel_common.forms import FilterForm, IdField
from selfmodel_common.shared.text import counted
from selfmodel_common.views import posted

_NAMED = 10
_KINDS = {
    "silent": f"With no sample in {SILENT_AFTER.days} days",
    "single": "With one counted sample, or none",
    "archived": "Archived",
}


class Group(NamedTuple):
    which: str
    label: str
    size: int
    unarchived: int
    names: list[str]  # The names of the newest few domains.


class TidyFilter(FilterForm):
    agent = AgentField()
    which = forms.ChoiceField(choices=_KINDS.items(), widget=forms.HiddenInput)

    def domains(self) -> DomainQuerySet:
        return _domains(self.chosen("agent"), self.chosen("which"))

    def group(self) -> Group:
        return _group(self.chosen("agent"), self.chosen("which"))


class _ArchiveForm(ReasonForm):
    which = forms.ChoiceField(choices=_KINDS.items(), widget=forms.HiddenInput)
    newest = IdField()  # The person has not agreed to archive a domain that was made after the page was drawn.


def _domains(agent: Agent | None, which: str | None) -> DomainQuerySet:
    domains = Domain.objects.filter(agent=agent).staying()
    if which == "archived":
        return domains.archived()
    conditions = {"silent": long_silent(), "single": Q(sample_count__lte=1)}
    return domains.filter(conditions[which]) if which else domains.none()


def _group(agent: Agent, which: str) -> Group:
    domains = _domains(agent, which)
    names = list(domains.order_by("-id").values_list("name", flat=True)[:_NAMED])
    return Group(which, _KINDS[which], domains.count(), domains.unarchived().count(), names)


@reviewers_only
def tidy(request: HttpRequest) -> HttpResponse:
    fullest = Agent.objects.alias(size=Count("domains")).order_by("-size", "id")
    if not (agent := TidyFilter(request.GET).chosen("agent") or fullest.first()):
        return redirect("overview")
    form = _ArchiveForm(posted(request))
    if form.is_valid():
        domains = _domains(agent, form.cleaned_data["which"]).filter(pk__lte=form.cleaned_data["newest"])
        count = archive_all(agent_id=agent.pk, domains=domains, signature=signature(request, form))
        messages.success(request, f"Archived {counted(count, 'domain')}.")
        return redirect(f"{request.path}?agent={agent.pk}")
    context = {
        "agent": agent,
        "agents": Agent.objects.all(),
        "form": form,
        "groups": [_group(agent, which) for which in _KINDS],
        "unarchived": Domain.objects.filter(agent=agent).unarchived().count(),
        "limit": MAX_DOMAINS,
        "limit_with_archived": MAX_WITH_ARCHIVED,
        **agent.domains.aggregate(total=Count("id"), newest=Max("id")),
    }
    return render(request, "reliability/tidy.html", context)

"""The page on which a person records an outcome."""

from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html

from inventory.models import Agent
from inventory.views.access import reviewers_only
from inventory.views.forms import host_names
from reliability.models import Domain
from reliability.recording.entries import Entry
from reliability.scoring.score import percent
from reliability.views.forms import AnyDomainOutcomeForm
from selfmodel_common.shared.text import counted
from selfmodel_common.views import posted


@reviewers_only
def record_page(request: HttpRequest) -> HttpResponse:
    form = AnyDomainOutcomeForm(posted(request), initial=request.GET.dict())
    if form.is_valid():
        agent, name = form.cleaned_data["agent"], form.cleaned_data["domain"]
        with form.catching_refusals():
            entry = form.record(agent_id=agent.pk, domain=name, reporter=request.user.get_username())
            messages.success(request, recorded_message(entry))
            return redirect(f"{request.path}?{urlencode({'agent': agent.pk, 'domain': entry.domain.name})}")
    names = Domain.objects.active().order_by("-last_sample_at").values_list("name", flat=True)
    context = {
        "form": form,
        "any_agents": Agent.objects.exists(),
        "domain_names": list(dict.fromkeys(names[:2000])),
        "host_names": host_names(form),
    }
    return render(request, "reliability/record.html", context)


def standing_of(domain: Domain) -> str:
    if domain.is_too_new or not domain.sample_count:
        return f"has {counted(domain.sample_count, 'counted sample')}, so it is too early to say how it does"
    return f"is now at {percent(domain.score)}%{', which is weak' if domain.is_weak else ''}"


def recorded_message(entry: Entry) -> str:
    domain = entry.domain
    return format_html(
        'Recorded. <a href="{}">{}</a> {}.{}',
        domain.get_absolute_url(),
        domain.name,
        standing_of(domain),
        " Its time is in the future, so it counts as of now."
        if (entry.outcome.occurred_at or entry.at) > entry.at
        else "",
    )

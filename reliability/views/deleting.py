"""Pages on which an admin deletes something for good. Each lists what will be lost, and asks for a name to confirm."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Count, Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from inventory.models import Agent, Host
from inventory.views.access import admins_only
from reliability.corrections.deleting import start_deleting_agent, start_deleting_domains, start_deleting_host
from reliability.corrections.deletion_preview import Losses, losses_of_agent, losses_of_domains, losses_of_host
from reliability.models import Correction, Domain
from reliability.views.corrections import finish_and_report, signature
from reliability.views.forms import DeletionForm
from reliability.views.merge_redirects import stops_at_merges
from reliability.views.tidying import TidyFilter
from selfmodel_common.forms import IdField
from selfmodel_common.views import posted


class _ManyDomainsForm(DeletionForm):
    newest = IdField()  # The person has not agreed to delete a domain that was made after the page was drawn.
    shown = IdField()  # How many domains the page showed.


@admins_only
def delete_domain(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        return _delete_domain(request, pk)
    except Http404:
        return _gone(request)


@stops_at_merges
def _delete_domain(request: HttpRequest, pk: int) -> HttpResponse:
    chosen = Domain.objects.filter(pk=pk)
    if not (domain := chosen.staying().first()):
        raise Http404
    form = DeletionForm(posted(request), name=domain.name)
    start = partial(start_deleting_domains, agent=domain.agent, domains=chosen)
    return _deleted(request, form, start, "overview") or _ask(
        request, "domain", form, losses_of_domains(chosen), domain=domain, agent=domain.agent
    )


@admins_only
def delete_domains(request: HttpRequest) -> HttpResponse:
    filters = TidyFilter(request.GET)
    if not (agent := filters.chosen("agent")) or not (chosen := filters.domains()).exists():
        messages.info(request, "No such domain is left.")
        return redirect("tidy-domains")
    form = _ManyDomainsForm(
        posted(request), name=agent.name, initial=chosen.aggregate(newest=Max("id"), shown=Count("id"))
    )
    agreed = chosen.filter(pk__lte=form.cleaned_data["newest"]) if form.is_valid() else chosen
    if form.is_valid() and agreed.count() > form.cleaned_data["shown"]:
        messages.error(request, "Nothing was deleted, since more domains have joined this group. Look again.")
        return redirect(request.get_full_path())
    start = partial(start_deleting_domains, agent=agent, domains=agreed)
    return _deleted(request, form, start, "overview") or _ask(
        request, "domains", form, losses_of_domains(chosen), agent=agent, group=filters.group()
    )


@admins_only
def delete_host(request: HttpRequest, pk: int) -> HttpResponse:
    if not (host := Host.objects.filter(pk=pk, former_key=None).first()):
        return _gone(request)
    form = DeletionForm(posted(request), name=host.name)
    return _deleted(request, form, partial(start_deleting_host, host=host), "hosts") or _ask(
        request, "host", form, losses_of_host(host), host=host, samples=host.samples.count()
    )


@admins_only
def delete_agent(request: HttpRequest, pk: int) -> HttpResponse:
    if job := Correction.objects.deleting_agents().filter(agent_id=pk).first():
        return redirect(job)
    if not (agent := Agent.objects.filter(pk=pk).first()):
        return _gone(request)
    form = DeletionForm(posted(request), name=agent.name)
    return _deleted(request, form, partial(start_deleting_agent, agent=agent), "settings") or _ask(
        request, "agent", form, losses_of_agent(agent), agent=agent, is_last=Agent.objects.count() == 1
    )


def _deleted(
    request: HttpRequest, form: DeletionForm, start: Callable[..., Correction], afterwards: str
) -> HttpResponse | None:
    if form.is_valid():
        with form.catching_refusals():
            job = start(signature=signature(request, form))
            return redirect(afterwards if finish_and_report(request, job, "Deleted.") else job)
    return None


def _ask(request: HttpRequest, kind: str, form: DeletionForm, losses: Losses, **about: Any) -> HttpResponse:
    return render(request, f"reliability/delete_{kind}.html", {"form": form, "losses": losses, **about})


def _gone(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        raise Http404
    messages.info(request, "That has been deleted already.")
    return redirect("overview")

"""The pages that list, show, start and stop trials."""

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from inventory.agents.registry import find_agent
from inventory.models import Agent
from inventory.views.access import reviewers_only
from reliability.audit.costliest import mistake_row
from reliability.domains.changes import Signature
from reliability.lessons.mistakes import project_name
from reliability.lessons.repeated import commonest_told, latest_projects
from reliability.models import Domain, Mistake, Trial, project_key
from reliability.trials.breakdown import domain_changes, mistake_changes
from reliability.trials.choosing import has_lessons_to_try, is_worth_a_trial, untested_lessons
from reliability.trials.lifecycle import start_project_trial, start_trial, stop_trial, tell_again
from reliability.trials.progress import progress_of
from reliability.trials.statistics import MOST_SESSIONS, PROOF
from reliability.trials.summaries import answer_of, summary_of, tokens_summary, warning_about
from reliability.views.corrections import ticked
from reliability.views.lesson_forms import AgentFilter, ProjectTrialForm
from reliability.views.merge_redirects import stops_at_merges
from selfmodel_common.errors import NotFound, Refusal
from selfmodel_common.forms import Form
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.views import posted

_MOST_OFFERS = 4

# This query is compiled, since every visit to a domain's page runs it and most domains have no trial.
_running = CompiledQuery(lambda: Trial.objects.running().filter(domain=Param("domain_id")).values_list("id"))


def described(trial: Trial) -> Context:
    progress = progress_of(trial)
    return {
        "trial": trial,
        "summary": summary_of(trial, progress),
        "warning": warning_about(trial, progress),
    }


def trial_notice(domain: Domain) -> Context:
    """Return the context for parts/trial_notice.html, and for the buttons that send its form."""
    trial = domain.trials.running().first() if _running(domain_id=domain.pk) else None
    is_suggested = not trial and is_worth_a_trial(domain)
    return {
        "running_trial": trial,
        "trial_can_start": not (trial and trial.withholds) and domain.is_active,
        "trial_is_suggested": is_suggested,
        "trial_is_offered": not (trial or is_suggested) and has_lessons_to_try(domain),
    }


def project_trials(agent: Agent | None, project: str) -> list[Context]:
    """Return the projects whose repeated mistakes are on trial or could be, each with its latest trial."""
    offers = []
    for each in [agent] if agent else Agent.objects.filter(Exists(Mistake.objects.filter(agent=OuterRef("pk")))):
        trials = each.trials.filter(domain=None).defer("progress").order_by("id")
        latest = {project_key(trial.project): trial for trial in trials}
        for key in [project_key(project)] if project else ["", *latest_projects(each.pk)]:
            trial = latest.get(key)
            if (trial and trial.in_force) or commonest_told(each.pk, [key]):
                offers.append({"agent": each, "project": project_name(each.pk, key), "trial": trial})
            if len(offers) == _MOST_OFFERS:
                return offers
    return offers


@require_safe
def trial_list(request: HttpRequest) -> HttpResponse:
    form = AgentFilter(request.GET)
    trials = Trial.objects.select_related("domain", "agent")
    if agent := form.chosen("agent"):
        trials = trials.filter(agent=agent)
    running = paginate(request, trials.running().order_by("-id"), 10, "running")
    ended = paginate(request, trials.exclude(ended_at=None).order_by("-ended_at", "id"), 20, "ended")
    lists = [(title, page, list(map(described, page))) for title, page in (("Running", running), ("Ended", ended))]
    context = {"form": form, "lists": lists, "any_trials": running or ended}
    return render_page(request, "reliability/trials.html", context, {"results": Fragment()})


@require_safe
def trial_page(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.select_related("domain", "agent"), pk=pk)
    progress = progress_of(trial)
    context: Context = {"trial": trial, "domain": trial.domain, "proof": PROOF, "most_sessions": MOST_SESSIONS}
    context |= {"progress": progress, "warning": warning_about(trial, progress)}
    context["answer"] = answer_of(trial, progress)
    context["halves"] = [(half, progress.wins(half), progress.rate(half)) for half in (progress.told, progress.untold)]
    if not trial.of_a_project:
        return render(request, "reliability/trial.html", context)
    context["mistakes"] = [(mistake_row(each.group, trial.project), each) for each in mistake_changes(trial, progress)]
    context["domains"] = [
        (each, progress.rate(each.told), progress.rate(each.untold)) for each in domain_changes(progress)
    ]
    context["tokens"] = tokens_summary(progress)
    return render(request, "reliability/project_trial.html", context)


@reviewers_only
@stops_at_merges
def start(request: HttpRequest, pk: int) -> HttpResponse:
    """Start a trial on POST. A GET shows a page for people who want to look first."""
    domain = get_object_or_404(Domain, pk=pk)
    ids = ticked(request.POST, "lesson") or ticked(request.GET, "lesson")
    lessons = list(domain.lessons.filter(pk__in=ids).prefetch_related("trial")) if ids else untested_lessons(domain)
    form = Form(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            signature = Signature(request.user.get_username(), "")
            return redirect(start_trial(domain=domain, lessons=lessons, signature=signature))
    if (running := domain.trials.running().first()) and running.withholds:
        messages.info(request, "This trial is running. A domain has one at a time.")
        return redirect(running)
    context = {"domain": domain, "lessons": lessons, "form": form, "running": running}
    return render(request, "reliability/start_trial.html", context)


@reviewers_only
@require_POST
def start_for_project(request: HttpRequest) -> HttpResponse:
    form = ProjectTrialForm(request.POST)
    try:
        if not (agent := find_agent(form.cleaned_data["agent"]) if form.is_valid() else None):
            raise NotFound("There is no such agent or project. Reload the page.")
        signature = Signature(request.user.get_username(), "")
        return redirect(start_project_trial(agent=agent, project=form.cleaned_data["project"], signature=signature))
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return redirect("mistakes")


@reviewers_only
@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.select_related("domain"), pk=pk)
    end = tell_again if "again" in request.POST else stop_trial
    try:
        end(trial=trial, signature=Signature(request.user.get_username(), ""))
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect(trial)

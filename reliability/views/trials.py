"""The pages that list, show, start and stop trials."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from inventory.views.access import reviewers_only
from reliability.domains.changes import Signature
from reliability.models import Domain, Trial
from reliability.trials.choosing import has_lessons_to_try, is_worth_a_trial, untested_lessons
from reliability.trials.lifecycle import start_trial, stop_trial
from reliability.trials.progress import progress_of, summary_of, warning_about
from reliability.trials.statistics import MOST_SESSIONS, PROOF
from reliability.views.corrections import ticked
from reliability.views.lesson_forms import AgentFilter, TrialForm
from reliability.views.merge_redirects import stops_at_merges
from selfmodel_common.errors import Refusal
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.views import posted

# This query is compiled, since every visit to a domain's page runs it and most domains have no trial.
_running = CompiledQuery(lambda: Trial.objects.running().filter(domain=Param("domain_id")).values_list("id"))


def described(trial: Trial) -> Context:
    progress = progress_of(trial)
    return {
        "trial": trial,
        "progress": progress,
        "summary": summary_of(trial, progress),
        "warning": warning_about(trial, progress),
    }


def trial_notice(domain: Domain) -> Context:
    """Return the context for parts/trial_notice.html, and for the buttons that send its form."""
    trial = domain.trials.running().first() if _running(domain_id=domain.pk) else None
    is_suggested = not trial and is_worth_a_trial(domain)
    return {
        "running_trial": trial,
        "trial_can_start": not trial and domain.is_active,
        "trial_is_suggested": is_suggested,
        "trial_is_offered": not (trial or is_suggested) and has_lessons_to_try(domain),
    }


@require_safe
def trial_list(request: HttpRequest) -> HttpResponse:
    form = AgentFilter(request.GET)
    trials = Trial.objects.select_related("domain__agent")
    if agent := form.chosen("agent"):
        trials = trials.filter(domain__agent=agent)
    running = paginate(request, trials.running().order_by("-id"), 10, "running")
    ended = paginate(request, trials.exclude(ended_at=None).order_by("-ended_at", "id"), 20, "ended")
    lists = [(title, page, list(map(described, page))) for title, page in (("Running", running), ("Ended", ended))]
    context = {"form": form, "lists": lists, "any_trials": running or ended}
    return render_page(request, "reliability/trials.html", context, {"results": Fragment()})


@require_safe
def trial_page(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.select_related("domain__agent"), pk=pk)
    context = {**described(trial), "domain": trial.domain, "proof": PROOF, "most_sessions": MOST_SESSIONS}
    return render(request, "reliability/trial.html", context)


@reviewers_only
@stops_at_merges
def start(request: HttpRequest, pk: int) -> HttpResponse:
    """Start a trial on POST. A GET shows a page for people who want to look first, or to withhold the lessons."""
    domain = get_object_or_404(Domain, pk=pk)
    ids = ticked(request.POST, "lesson") or ticked(request.GET, "lesson")
    lessons = list(domain.lessons.filter(pk__in=ids).prefetch_related("trial")) if ids else untested_lessons(domain)
    form = TrialForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            signature = Signature(request.user.get_username(), "")
            return redirect(start_trial(domain=domain, lessons=lessons, **form.cleaned_data, signature=signature))
    if running := domain.trials.running().first():
        messages.info(request, "This trial is running. A domain has one at a time.")
        return redirect(running)
    return render(request, "reliability/start_trial.html", {"domain": domain, "lessons": lessons, "form": form})


@reviewers_only
@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.select_related("domain"), pk=pk)
    try:
        stop_trial(trial=trial, signature=Signature(request.user.get_username(), ""))
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect(trial)

"""Uploading a file, its preview and progress, and undoing it."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from inventory.agents.registry import find_agent
from inventory.models import Agent
from inventory.views.access import reviewers_may_post, reviewers_only
from reliability.imports.importing import discard_preview, read_again, start_import, undo_import
from reliability.imports.options import ImportOptions
from reliability.imports.preview import Preview
from reliability.models import Domain, Import, Run
from reliability.views.import_forms import ImportForm, PreviewForm
from selfmodel_common.errors import Forbidden
from selfmodel_common.views import posted

_LINKS_SHOWN = 12


@reviewers_only
def import_page(request: HttpRequest) -> HttpResponse:
    names = {str(agent.pk): agent.name for agent in Agent.objects.all()}
    chosen = names.get(request.GET.get("agent", "")) or next(iter(names.values()), "")
    form = ImportForm(posted(request), request.FILES or None, initial={"agent": chosen})
    if form.is_valid():
        with form.catching_refusals():
            agent, (name, file), options = form.cleaned_data["agent"], form.cleaned_data["file"], form.options()
            _check_may_name(request, agent)
            given = {"agent": agent, "file": file, "file_name": name, "reporter": _reporter(request)}
            return redirect(start_import(**given, options=options))
    return render(request, "reliability/import.html", {"form": form, "agent_names": names.values()})


def _check_may_name(request: HttpRequest, agent: str) -> None:
    if not request.user.is_superuser and not find_agent(agent):
        raise Forbidden("No agent has this name, and only an admin can add one.", field="agent")


def _reporter(request: HttpRequest) -> str:
    return f"import by {request.user.get_username()}"


@reviewers_may_post
def import_detail(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Import, pk=pk)
    preview = Preview.model_validate(job.preview or {})
    context: dict[str, object] = {"job": job, "preview": preview}
    if job.state == Import.State.PREVIEW and not job.dry_run:
        context["form"] = form = PreviewForm(posted(request), job=job, preview=preview)
        if "discard" in request.POST:
            discard_preview(job=job)
            return redirect("sources")
        if form.is_valid():
            with form.catching_refusals():
                return redirect(_confirm_or_preview(request, job, form.options()))
    elif request.method == "POST":  # This is a second click on a preview that has already been confirmed.
        return redirect(job)
    elif job.state == Import.State.DONE:
        context |= _where_it_went(job) | {"result": "" if job.problem else preview.result(job)}
    return render(request, "reliability/import_detail.html", context)


def _confirm_or_preview(request: HttpRequest, job: Import, options: ImportOptions) -> str:
    """Return the address to go on to."""
    # Confirm only if the options are those of the preview that the person saw.
    confirmed = "confirm" in request.POST and not job.problem and options == ImportOptions.model_validate(job.options)
    if confirmed:
        _check_may_name(request, job.agent_name)
    read_again(job=job, options=options, confirmed=confirmed, reporter=_reporter(request))
    return f"{job.get_absolute_url()}{'?changed=1' if 'confirm' in request.POST and not confirmed else ''}"


def _where_it_went(job: Import) -> dict[str, object]:
    touched = Q(pk__in=job.samples.values("domain")) | Q(pk__in=job.revisions.values("sample__domain"))
    domains = Domain.objects.filter(touched).order_by("score", "id")
    runs = Run.objects.filter(Q(pk__in=job.samples.values("run")) | Q(pk__in=job.run_ids)).order_by("-at", "-id")
    return {"domains": domains[:_LINKS_SHOWN], "domain_count": domains.count(), "runs": runs[:_LINKS_SHOWN]}


@reviewers_only
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Import, pk=pk, confirmed=True)
    if request.method == "POST":
        undo_import(job=job, by=request.user.get_username())
    if request.method == "POST" or not job.can_be_undone:
        return redirect(job)
    return render(request, "reliability/undo_import.html", {"job": job})

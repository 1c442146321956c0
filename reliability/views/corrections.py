"""Pages on which a reviewer corrects samples and domains, and the page that shows a correction's progress."""

from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html

from inventory.views.access import reviewers_may_post, reviewers_only
from reliability.corrections.domains import follow_up, rename_domain, set_archived
from reliability.corrections.jobs import finish_if_quick, try_again
from reliability.corrections.merging import start_merging
from reliability.corrections.voiding import start_voiding
from reliability.domains.changes import Signature
from reliability.domains.samples import newest_first, with_names
from reliability.models import Correction, Domain, Trial
from reliability.views.filters import SampleFilter
from reliability.views.forms import FollowUpForm, MergeDomainForm, ReasonForm, RenameForm, VoidForm
from reliability.views.merge_redirects import follows_merges, stops_at_merges
from selfmodel_common.errors import SEE_THE_LOG, Conflict
from selfmodel_common.forms import Form
from selfmodel_common.fragments import htmx_of
from selfmodel_common.shared.text import counted
from selfmodel_common.views import posted, way_back

_PREVIEW = 10


def signature(request: HttpRequest, form: Form) -> Signature:
    return Signature(request.user.get_username(), form.cleaned_data["why"])


def ticked(data: QueryDict, name: str) -> list[int]:
    return [int(pk) for pk in data.getlist(name) if pk.isdecimal() and len(pk) < 19]


@reviewers_only
@stops_at_merges
def void_samples(request: HttpRequest, pk: int, voided: bool) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    filters = SampleFilter(request.GET)
    samples = filters.apply(domain.samples.filter(voided=not voided))
    form = VoidForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            previewed = samples.filter(pk__lte=form.cleaned_data["newest"])
            job = start_voiding(domain=domain, samples=previewed, voided=voided, signature=signature(request, form))
            count = job.changed if job.ended_at else job.total
            done = f"{'Voided' if voided else 'Restored'} {counted(count, 'sample')}."
            undo = format_html('{} You can undo that in <a href="#log">the log</a>.', done)
            finish_and_report(request, job, undo if voided and count else done)
            return redirect(domain)
    totals = samples.aggregate(count=Count("id"), failures=Count("id", Q(success=False)), newest=Max("id"))
    form.initial["newest"] = totals["newest"]
    preview = with_names(newest_first(samples))[:_PREVIEW]
    context = {"domain": domain, "form": form, "voiding": voided, "filters": filters, "samples": preview, **totals}
    return render(request, "reliability/void.html", context)


@reviewers_only
@stops_at_merges
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    form = RenameForm(posted(request), initial={"name": domain.name})
    if form.is_valid():
        with form.catching_refusals():
            rename_domain(domain=domain, name=form.cleaned_data["name"], signature=signature(request, form))
            messages.success(request, "Renamed. The old name keeps working.")
            return redirect(domain)
    return render(request, "reliability/rename.html", {"domain": domain, "form": form})


@reviewers_only
@stops_at_merges
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    form = MergeDomainForm(posted(request), source=domain)
    if form.is_valid():
        with form.catching_refusals():
            job = start_merging(source=domain, target=form.cleaned_data["target"], signature=signature(request, form))
            finish_and_report(request, job, "Merged. The old name keeps working.")
            return redirect(form.cleaned_data["target"])
    return render(request, "reliability/merge.html", {"domain": domain, "form": form})


@reviewers_only
def archive(request: HttpRequest, archived: bool) -> HttpResponse:
    domains = list(Domain.objects.filter(pk__in=ticked(request.GET, "domain")).select_related("agent").order_by("id"))
    form = ReasonForm(posted(request))
    if domains and form.is_valid():
        with form.catching_refusals():
            for domain in domains:
                set_archived(domain=domain, archived=archived, signature=signature(request, form))
            messages.success(request, f"{'Archived' if archived else 'Restored'} {counted(len(domains), 'domain')}.")
            return redirect(domains[0] if len(domains) == 1 else "overview")
    on_trial = set(Trial.objects.running().values_list("domain", flat=True))
    context = {"domains": domains, "form": form, "archiving": archived, "on_trial": on_trial}
    return render(request, "reliability/archive.html", context)


@reviewers_only
@follows_merges
def owner_and_note(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    form = FollowUpForm(posted(request), initial={"owner": domain.owner})
    if form.is_valid():
        with form.catching_refusals():
            # A colleague may have named an owner since this page was loaded.
            owner = form.cleaned_data["owner"] if "owner" in form.changed_data else None
            follow_up(domain=domain, owner=owner, note=form.cleaned_data["note"], by=request.user.get_username())
            messages.success(request, f"Saved for {domain.name}.")
            return redirect(way_back(request) or domain)
    return render(request, "reliability/follow_up.html", {"domain": domain, "form": form})


def finish_and_report(request: HttpRequest, job: Correction, done: str) -> bool:
    """Work briefly on the correction, and return whether it is done.

    The person sees the message `done`, or else a message that the correction goes on or has failed.
    """
    finish_if_quick(job)
    if job.failed:
        messages.error(request, f"{job.title} failed at {job.percent}%. {SEE_THE_LOG}")
    else:
        messages.success(request, done if job.ended_at else "That takes a while. It goes on if you leave this page.")
    return bool(job.ended_at) and not job.failed


@reviewers_may_post
def correction_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Correction.objects.defer("packed_ids"), pk=pk)
    if request.method == "POST":
        try:
            try_again(
                job=job, by=request.user.get_username()
            )  # A reviewer may retry a deletion, since an admin has already confirmed it.
        except Conflict as conflict:
            messages.error(request, conflict.message)
        return redirect(job)
    is_poll = (htmx := htmx_of(request)) and not htmx.boosted
    return render(request, f"reliability/{'parts/under_way' if is_poll else 'correction'}.html", {"job": job})

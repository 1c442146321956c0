"""The pages that list, show, log and upload gaps."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.gaps.importing import import_gaps
from inventory.gaps.listing import closings_by_next_report, grouped, ranked_keys
from inventory.gaps.reporting import reopen_gap, report_gap, resolve_gap
from inventory.models import Gap, GapReport, Host
from inventory.schemas import ReportedGap
from inventory.surveys.in_force import host_state
from inventory.views.access import reviewers_may_post, reviewers_only
from inventory.views.forms import GapFilter, GapForm, GapUploadForm, host_names
from selfmodel_common.conditions import matching
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.views import posted


@require_safe
def gap_list(request: HttpRequest) -> HttpResponse:
    form = GapFilter(request.GET)
    by_state = {"all": Gap.objects.all(), "closed": Gap.objects.exclude(pk__in=Gap.objects.open())}
    gaps = by_state.get(form.chosen("state"), Gap.objects.open())
    if agent := form.chosen("agent"):
        gaps = gaps.filter(host__agent=agent)
    if form.chosen("live"):
        gaps = gaps.filter(host__in=Host.objects.live())
    if text := form.chosen("q"):
        reported = GapReport.objects.filter(matching(text, "what", "why"), automatic=False).values("gap")
        gaps = gaps.filter(matching(text, "what", "why", "capability", "host__name") | Q(pk__in=reported))
    page = paginate(request, ranked_keys(gaps), 30)
    totals = gaps.aggregate(gaps=Count("id"), hosts=Count("host", distinct=True))
    context = {"form": form, "page": page, "groups": grouped(gaps, page), "totals": totals}
    context["any_gaps"] = bool(totals["gaps"] or form.chosen("q")) or Gap.objects.exists()
    return render_page(request, "inventory/gaps.html", context, {"results": Fragment()})


@reviewers_may_post
def gap_page(request: HttpRequest, pk: int) -> HttpResponse:
    gap = get_object_or_404(Gap.objects.select_related("host__agent"), pk=pk)
    if request.method == "POST":
        reopening = "reopen" in request.POST
        (reopen_gap if reopening else resolve_gap)(gap=gap, by=request.user.get_username())
        messages.success(request, "Reopened." if reopening else "Resolved. A new report reopens it.")
        return redirect(gap)
    alike = Gap.objects.filter(key=gap.key).exclude(pk=pk).select_related("host__agent")
    elsewhere = sorted(alike, key=lambda each: (each.state != "open", each.host.list_order))
    reports = paginate(request, gap.reports.order_by("-occurred_at", "-id"), 50)
    closings = closings_by_next_report(gap)
    context = {
        "gap": gap,
        "is_installed_since": any(each.installed_since for each in host_state(gap.host).gaps.filter(pk=pk)),
        "reports": reports,
        "last_closings": [] if reports.previous_url else closings[None],
        "history": [(report, closings[report.pk]) for report in reports],
        "elsewhere": paginate(request, elsewhere, 20, "hosts"),
    }
    return render(request, "inventory/gap.html", context)


@reviewers_only
def log_gap(request: HttpRequest) -> HttpResponse:
    form = GapForm(posted(request), initial=request.GET.dict())
    if form.is_valid():
        with form.catching_refusals():
            given = {name: form.cleaned_data[name] for name in ("host", "what", "why", "capability")}
            report = ReportedGap(**given, id=form.submission_id())
            agent_id = form.cleaned_data["agent"].pk
            gap, _ = report_gap(agent_id=agent_id, report=report, reporter=request.user.get_username(), by_hand=True)
            messages.success(request, "Gap logged.")
            return redirect(gap)
    return render(request, "inventory/log_gap.html", {"form": form, "host_names": host_names(form)})


@reviewers_only
def upload_gaps(request: HttpRequest) -> HttpResponse:
    form, result = GapUploadForm(posted(request), request.FILES or None, initial=request.GET.dict()), None
    if form.is_valid():
        with form.catching_refusals():
            result = import_gaps(
                agent_id=form.cleaned_data["agent"].pk,
                host=form.cleaned_data["host"],
                file=form.cleaned_data["file"].file,
                reporter=request.user.get_username(),
                day_first=form.cleaned_data["date_order"],
            )
    context = {"form": form, "result": result, "host_names": host_names(form)}
    return render(request, "inventory/upload_gaps.html", context)

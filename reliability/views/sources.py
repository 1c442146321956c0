"""The pages about where outcomes come from: the imports, and each agent's OpenTelemetry."""

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views.access import reviewers_may_post, reviewers_only
from reliability.models import Import, OtlpExport
from reliability.telemetry.jobs import KEPT_FOR
from reliability.telemetry.rules import set_rule, set_trace_url
from reliability.telemetry.summary import arrivals, streams_of
from selfmodel_common.forms import Form, LineField
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.text import one_line
from selfmodel_common.views import posted


class TraceUrlForm(Form):
    template = LineField(
        label="Link to a trace",
        required=False,
        max_length=1000,
        hint="https://traces.example.com/trace/{traceId}",
        help_text="With {traceId}, and {spanId} if you like. Earlier samples get the link too.",
    )


class RuleForm(Form):
    pass_mark = forms.FloatField(required=False, help_text="For results that are a number with no pass or fail.")
    lower_is_better = forms.BooleanField(label="Lower is better: at or under the mark passes", required=False)
    ignored = forms.BooleanField(label="Ignore this evaluation", required=False)


@require_safe
def sources_page(request: HttpRequest) -> HttpResponse:
    exports = OtlpExport.objects.filter(Q(spans__gt=0) | Q(logs__gt=0), agent=OuterRef("pk")).order_by("-received_at")
    imports = paginate(request, Import.objects.filter(dry_run=False).defer("preview").order_by("-id"), 25)
    context = {"imports": imports, "any_busy": any(job.is_busy for job in imports)}
    agents = Agent.objects.annotate(last_at=Subquery(exports.values("received_at")[:1]))
    return render_page(
        request, "reliability/sources.html", context, {"imports": Fragment()}, lambda: {"agents": agents}
    )


@reviewers_may_post
def telemetry_page(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk)
    form = TraceUrlForm(posted(request), initial={"template": agent.trace_url})
    if form.is_valid():
        with form.catching_refusals():
            set_trace_url(agent=agent, template=form.cleaned_data["template"])
            messages.success(request, "Saved.")
            return redirect(request.path)
    streams = streams_of(agent)
    context = {
        "agent": agent,
        "form": form,
        "days": KEPT_FOR.days,
        "streams": paginate(request, streams, 50),
        "counted": sum(stream.counted for stream in streams),
        "not_counted": sum(stream.arrived - stream.counted for stream in streams),
    }
    return render(request, "reliability/telemetry.html", context | arrivals(agent))


@reviewers_only
def evaluation_rule(request: HttpRequest, pk: int) -> HttpResponse:
    agent, name = get_object_or_404(Agent, pk=pk), one_line(request.GET.get("name", ""))[:100]
    if not name:
        return redirect("telemetry", pk)
    form = RuleForm(posted(request), initial=agent.evaluation_rules.filter(name=name).values().first() or {})
    if form.is_valid():
        set_rule(agent=agent, name=name, by=request.user.get_username(), **form.cleaned_data)
        messages.success(request, f"Saved for {name}. What has not yet counted is being decided afresh.")
        return redirect("telemetry", pk)
    return render(request, "reliability/evaluation_rule.html", {"agent": agent, "name": name, "form": form})

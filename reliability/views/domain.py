"""A domain's page, and the data for its chart."""

from functools import cache, partial

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe
from pydantic_core import to_json

from inventory.views.access import reviewers_may_post
from reliability.diagnosis.assessments import current_diagnosis
from reliability.diagnosis.history import difference_behind, samples_behind
from reliability.lessons.grouping import leading_lessons
from reliability.lessons.prompt_block import for_prompt
from reliability.models import Domain, Sample
from reliability.scoring.score import WARM_UP
from reliability.views.chart import trend_of
from reliability.views.forms import FollowUpForm, OutcomeForm
from reliability.views.merge_redirects import follows_merges
from reliability.views.record import recorded_message
from reliability.views.sample_selection import PAGING, PARAMETERS, Selection, samples_context
from reliability.views.trials import trial_notice
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.names import key_of
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.block_layout import token_cost
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.transactions import consistent_read
from selfmodel_common.views import posted

_peers = CompiledQuery(
    lambda: Domain.objects.active().filter(names__key=Param("key")).exclude(pk=Param("pk")).values_list("id")
)


@reviewers_may_post
@follows_merges
def domain_page(request: HttpRequest, pk: int) -> HttpResponse:
    domain = _domain(pk)
    form = OutcomeForm(posted(request)) if request.method == "POST" or request.GET.get("record") else None
    if form and form.is_valid():
        with form.catching_refusals():
            entry = form.record(agent_id=domain.agent_id, domain=domain.name, reporter=request.user.get_username())
            messages.success(request, recorded_message(entry))
            return redirect(request.get_full_path())
    samples = cache(lambda: samples_context(Selection(domain, request.GET)))
    fragments = {
        "record": Fragment(parameters=["record"]),
        "samples": Fragment(samples, PARAMETERS),
        "sample-list": Fragment(samples, PAGING),
        "log": Fragment(partial(_log, request, domain), ["log"]),
    }
    context: Context = {"domain": domain, "form": form}
    return render_page(request, "reliability/domain.html", context, fragments, partial(_summary, domain))


@require_safe
@follows_merges
def chart_data(request: HttpRequest, pk: int) -> HttpResponse:
    with consistent_read():
        trend = trend_of(Selection(_domain(pk), request.GET))
    return HttpResponse(to_json(trend), content_type="application/json")


def _domain(pk: int) -> Domain:
    return get_object_or_404(Domain.objects.staying().select_related("agent", "assessment"), pk=pk)


def _summary(domain: Domain) -> Context:
    assessment, breakdowns = current_diagnosis(domain)
    findings = [(each, samples_behind(domain, each), difference_behind(each)) for each in assessment.findings]
    return {
        "alert": domain.alerts.open().first(),
        "evidence": assessment.evidence,
        "verdict": assessment.verdict if domain.is_active else None,
        "trouble": assessment.trouble,
        "findings": findings,
        "other_findings": findings[bool(assessment.trouble) :],
        "repeats": assessment.repeats,
        "warm_up": WARM_UP,
        "breakdowns": breakdowns,
        "peer_count": len(_peers(key=key_of(domain.name), pk=domain.pk)),
        "follow_up": FollowUpForm(initial={"owner": domain.owner}, auto_id="follow_%s"),
        "people": people(),
        **lessons_context(domain),
    }


def _log(request: HttpRequest, domain: Domain) -> Context:
    entries = paginate(request, domain.log.order_by("-at", "-id"), 6, "log")
    still_voided = Sample.objects.filter(voided_in__in=list(entries))
    return {"log": entries, "undoable": set(still_voided.values_list("voided_in", flat=True).distinct())}


def people() -> list[str]:
    return sorted(User.objects.filter(is_active=True).values_list("username", flat=True))


def lessons_context(domain: Domain) -> Context:
    leading = leading_lessons(domain)
    return {
        "failures": [(group, lesson) for group, lesson in leading if not group.success],
        "strategies": [(group, lesson) for group, lesson in leading if group.success],
        "tokens": token_cost(*for_prompt([domain])),
        **trial_notice(domain),
    }

from functools import partial

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from inventory.views import reviewers_may_post
from reliability.causes import Assessment, breakdown, difference_behind, recent_history, samples_behind
from reliability.models import Domain
from reliability.prompts import for_prompt, token_cost
from reliability.samples import OLDEST, page_of, with_names
from reliability.views.chart import RECENT, trend_of
from reliability.views.filters import SampleFilter
from reliability.views.forms import FollowUpForm, OutcomeForm
from reliability.views.record import recorded_message
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.text import key_of
from selfmodel_common.views import posted

_CURSORS = ("before", "after")
_LESSONS_SHOWN = 8
_COUNTED_UP_TO = 1000


@reviewers_may_post
def domain_page(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain.objects.select_related("agent"), pk=pk)
    form = OutcomeForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            entry = form.record(agent_id=domain.agent_id, domain=domain.name, reporter=request.user.get_username())
            messages.success(request, recorded_message(entry))
            return redirect(request.get_full_path())
    fragments = {
        "trend": Fragment(lambda: {"recent": RECENT}, ["range", "axis"]),
        "samples": Fragment(partial(_samples, request, domain), [*SampleFilter.base_fields, *_CURSORS]),
        "log": Fragment(lambda: {"log": paginate(request, domain.log.order_by("-at", "-id"), 6, "log")}, ["log"]),
        "known-failures-list": Fragment(partial(_lessons, request, domain, "failures", success=False), ["failures"]),
        "known-strategies-list": Fragment(
            partial(_lessons, request, domain, "strategies", success=True), ["strategies"]
        ),
    }
    context = {"domain": domain, "form": form}
    return render_page(request, "reliability/domain.html", context, fragments, partial(_summary, domain))


def _summary(domain: Domain) -> Context:
    peers = Domain.objects.active().filter(names__key=key_of(domain.name)).exclude(pk=domain.pk)
    return {
        "follow_up": FollowUpForm(initial={"owner": domain.owner}, auto_id="follow_%s"),
        "people": people(),
        "peers": peers.select_related("agent").order_by("agent"),
        "tokens": token_cost(*for_prompt([domain])),
        "alert": domain.alerts.open().first(),
        **_diagnosis(domain),
    }


def _lessons(request: HttpRequest, domain: Domain, name: str, *, success: bool) -> Context:
    lessons = domain.lessons.in_use().filter(success=success).order_by("-pinned", "-count", "-last_seen", "id")
    return {name: paginate(request, lessons, _LESSONS_SHOWN, name)}


def people() -> list[str]:
    return sorted(User.objects.filter(is_active=True).values_list("username", flat=True))


def _diagnosis(domain: Domain) -> Context:
    history = recent_history(domain)
    assessment = Assessment.of(history, weak=domain.is_weak)
    return {
        "evidence": assessment.evidence,
        "verdict": assessment.verdict if domain.is_active else None,
        "history_size": len(history),
        "findings": [(each, samples_behind(domain, each), difference_behind(each)) for each in assessment.findings],
        "breakdowns": {"host": breakdown(history, "host"), "model": breakdown(history, "model")},
    }


def _samples(request: HttpRequest, domain: Domain) -> Context:
    filters = SampleFilter(request.GET)
    samples = filters.apply(domain.samples.all())
    try:
        page = page_of(with_names(samples), size=25, **{n: request.GET.get(n, "") for n in _CURSORS})
    except InvalidRequest as refusal:
        raise BadRequest(refusal.message) from refusal
    one_page = not (page.older or page.newer)
    return {
        "filters": filters,
        "page": page,
        "oldest": OLDEST,
        "lesson": domain.lessons.filter(pk=lesson_id).first() if (lesson_id := filters.chosen("lesson")) else None,
        "matches": len(page.samples) if one_page or not filters.query else samples[: _COUNTED_UP_TO + 1].count(),
        "counted_up_to": _COUNTED_UP_TO,
    }


@require_safe
def chart_data(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    return JsonResponse(trend_of(domain, all_time=request.GET.get("range") == "all"))

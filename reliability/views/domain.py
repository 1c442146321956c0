from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.errors import InvalidRequest
from inventory.models import Snapshot
from inventory.pages import paginate, posted, reviewers_may_post
from inventory.text import key_of
from reliability.causes import breakdown, findings_for, recent_history
from reliability.diagnosis import Finding
from reliability.filters import SampleFilter, samples_behind
from reliability.forms import FollowUpForm, OutcomeForm
from reliability.guardrail import token_cost
from reliability.models import Domain
from reliability.paging import OLDEST, page_of, with_names
from reliability.prompts import as_told
from reliability.trend import RECENT, trend_of
from reliability.views.record import recorded_message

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
    lessons = domain.lessons.in_use().order_by("-pinned", "-count", "-last_seen", "id")
    peers = Domain.objects.active().filter(names__key=key_of(domain.name)).exclude(pk=pk)
    context = {
        "domain": domain,
        "form": form,
        "follow_up": FollowUpForm(initial={"owner": domain.owner}, auto_id="follow_%s"),
        "people": people(),
        "peers": peers.select_related("agent").order_by("agent"),
        "tokens": token_cost(*as_told([domain])),
        "recent": RECENT,
        "failures": paginate(request, lessons.filter(success=False), _LESSONS_SHOWN, "failures"),
        "strategies": paginate(request, lessons.filter(success=True), _LESSONS_SHOWN, "strategies"),
        "log": paginate(request, domain.log.order_by("-at", "-id"), 6, "log"),
        **_diagnosis(domain),
        **_samples(request, domain),
    }
    return render(request, "reliability/domain.html", context)


def people() -> list[str]:
    return sorted(User.objects.filter(is_active=True).values_list("username", flat=True))


def _diagnosis(domain: Domain) -> dict[str, object]:
    history = recent_history(domain)
    return {
        "history_size": len(history),
        "findings": [(each, samples_behind(domain, each), _difference_behind(each)) for each in findings_for(history)],
        "breakdowns": {"host": breakdown(history, "host"), "model": breakdown(history, "model")},
    }


def _difference_behind(finding: Finding) -> str:
    if finding.change is None:
        return ""
    snapshot = Snapshot.objects.only("host").get(pk=finding.change.snapshot_id)
    return f"{reverse('difference', args=[snapshot.host_id])}?to={snapshot.pk}"


def _samples(request: HttpRequest, domain: Domain) -> dict[str, object]:
    filters = SampleFilter(request.GET)
    samples = filters.apply(domain.samples.all())
    try:
        page = page_of(with_names(samples), size=25, **{n: request.GET.get(n, "") for n in ("before", "after")})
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

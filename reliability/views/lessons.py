"""The pages that list a domain's lessons, and the lessons that wait for approval."""

from collections import defaultdict

from django.contrib import messages
from django.db.models import F, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.models import Agent
from inventory.views.access import reviewers_may_post
from reliability.corrections.lessons import approve_lessons, reject_lessons
from reliability.domains.changes import Signature
from reliability.lessons.grouping import groups_of, with_lines
from reliability.lessons.prompt_block import for_prompt
from reliability.models import Domain, Lesson, LessonQuerySet
from reliability.views.corrections import ticked
from reliability.views.lesson_forms import AgentFilter, LessonFilter
from reliability.views.trials import trial_notice
from selfmodel_common.errors import Refusal
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.block_layout import token_cost
from selfmodel_common.shared.text import counted

_SHOWN_OF_A_GROUP = 8
_COMMONEST_FIRST = (F("count").desc(), F("id").desc())


@require_safe
def lesson_list(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain.objects.staying().select_related("agent"), pk=pk)
    filters = LessonFilter(request.GET)
    lessons = filters.apply(domain.lessons.prefetch_related("trial"))
    context = {
        "domain": domain,
        "filters": filters,
        "tokens": token_cost(*for_prompt([domain])),
        "waiting_count": domain.lessons.waiting().count(),
        **trial_notice(domain),
    }
    if filters.chosen("group") is not None:
        members = paginate(request, lessons.grouped().order_by(*_COMMONEST_FIRST), 100)
        group = next(iter(with_lines(list(groups_of(lessons.grouped())))), None)
        return render(request, "reliability/lesson_group.html", context | {"members": members, "group": group})
    context["kinds"] = [_kind(request, lessons, success) for success in (False, True)]
    context["retired"] = paginate(request, lessons.retired().order_by("-retired_at", "id"), 20, "retired")
    return render(request, "reliability/lessons.html", context)


def _kind(request: HttpRequest, lessons: LessonQuerySet, success: bool) -> Context:
    lessons = lessons.filter(success=success)
    page = paginate(request, groups_of(lessons.grouped()), 25, "strategies" if success else "failures")
    groups = with_lines(page.items)
    in_groups = lessons.grouped().filter(shape__in=[group.shape for group in groups])
    place = Window(RowNumber(), partition_by="shape", order_by=_COMMONEST_FIRST)
    members = defaultdict(list)
    for lesson in in_groups.alias(place=place).filter(place__lte=_SHOWN_OF_A_GROUP).order_by(*_COMMONEST_FIRST):
        members[lesson.shape].append(lesson)
    return {
        "success": success,
        "apart": [] if page.previous_url else list(lessons.apart().by_priority()),
        "groups": [(group, members[group.shape]) for group in groups],
        "page": page,
    }


@reviewers_may_post
def approvals(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _decide(request)
        return redirect(request.get_full_path())
    form = AgentFilter(request.GET)
    waiting = Lesson.objects.waiting().filter(domain__in=Domain.objects.active())
    if agent := form.chosen("agent"):
        waiting = waiting.filter(domain__agent=agent)
    if domain_id := form.chosen("domain"):
        waiting = waiting.filter(domain=domain_id)
    context = {
        "form": form,
        "lessons": paginate(request, waiting.prefetch_related("domain__agent").order_by(*_COMMONEST_FIRST), 50),
        "careful_agents": Agent.objects.filter(approved_only=True),
    }
    return render_page(request, "reliability/approvals.html", context, {"results": Fragment()})


def _decide(request: HttpRequest) -> None:
    """Approve or reject lessons. A row's button names one lesson, and those above the list take the ticked rows."""
    decide, done = (reject_lessons, "Rejected") if "reject" in request.POST else (approve_lessons, "Approved")
    ids = ticked(request.POST, "reject") or ticked(request.POST, "approve") or ticked(request.POST, "lesson")
    by_domain = defaultdict(list)
    for lesson in Lesson.objects.filter(pk__in=ids).select_related("domain"):
        by_domain[lesson.domain].append(lesson)
    signature = Signature(request.user.get_username(), "")
    try:
        count = sum(decide(domain=domain, lessons=each, signature=signature) for domain, each in by_domain.items())
    except Refusal as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, f"{done} {counted(count, 'lesson')}." if count else "None of those was waiting.")

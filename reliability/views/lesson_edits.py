"""Pages on which a reviewer changes lessons."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from inventory.views.access import reviewers_only
from reliability.corrections.lessons import approve_lessons, set_kept, set_pinned, set_retired, write_lesson
from reliability.corrections.rewording import (
    group_members,
    set_grouped,
    start_merging_group,
    start_merging_lessons,
    start_rewording,
)
from reliability.domains.changes import Signature
from reliability.lessons.grouping import groups_of, with_lines
from reliability.models import Domain, Lesson
from reliability.views.corrections import finish_and_report, signature, ticked
from reliability.views.forms import ReasonForm, WordingForm
from reliability.views.lesson_forms import LessonFilter, NewLessonForm
from reliability.views.merge_redirects import stops_at_merges
from selfmodel_common.shared.text import counted
from selfmodel_common.views import posted, way_back


def _ticked_lessons(request: HttpRequest, domain: Domain) -> list[Lesson]:
    return list(domain.lessons.filter(pk__in=ticked(request.GET, "lesson")).order_by("-count", "id"))


@reviewers_only
@stops_at_merges
def write(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    form = NewLessonForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            write_lesson(domain=domain, **form.cleaned_data, signature=Signature(request.user.get_username(), ""))
            messages.success(request, "Saved the lesson.")
            return redirect("lessons", pk)
    return render(request, "reliability/write_lesson.html", {"domain": domain, "form": form})


@reviewers_only
@stops_at_merges
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = _ticked_lessons(request, domain)
    # The merged text reaches the prompt, so the default text should not come from a lesson that waits for approval.
    lessons.sort(key=lambda lesson: lesson.is_waiting)
    form = WordingForm(posted(request), initial={"text": lessons[0].text if lessons else ""})
    if form.is_valid():
        with form.catching_refusals():
            text = form.cleaned_data["text"]
            job = start_merging_lessons(domain=domain, lessons=lessons, text=text, signature=signature(request, form))
            finish_and_report(request, job, f"Merged {counted(len(lessons), 'lesson')}.")
            return redirect("lessons", pk)
    context = {"domain": domain, "lessons": lessons, "form": form, "on_trial": any(one.is_on_trial for one in lessons)}
    return render(request, "reliability/merge_lessons.html", context)


@reviewers_only
@stops_at_merges
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = [lesson for lesson in _ticked_lessons(request, domain) if lesson.is_waiting]
    form = ReasonForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            count = approve_lessons(domain=domain, lessons=lessons, signature=signature(request, form))
            messages.success(request, f"Approved {counted(count, 'lesson')}.")
            return redirect("lessons", pk)
    return render(request, "reliability/approve_lessons.html", {"domain": domain, "lessons": lessons, "form": form})


@reviewers_only
@stops_at_merges
def regroup(request: HttpRequest, pk: int, grouped: bool) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = _ticked_lessons(request, domain)
    form = ReasonForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            count = set_grouped(domain=domain, lessons=lessons, grouped=grouped, signature=signature(request, form))
            messages.success(request, f"{'Regrouped' if grouped else 'Split off'} {counted(count, 'lesson')}.")
            return redirect("lessons", pk)
    context = {"domain": domain, "lessons": lessons, "form": form, "grouped": grouped}
    return render(request, "reliability/regroup_lessons.html", context)


@reviewers_only
@stops_at_merges
def curate_group(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    domain, filters = get_object_or_404(Domain, pk=pk), LessonFilter(request.GET)
    which = {"success": filters.chosen("kind") == "strategy", "shape": filters.chosen("group") or 0}
    group = next(iter(with_lines(list(groups_of(group_members(domain, **which).in_use())))), None)
    form = (WordingForm if action == "reword" else ReasonForm)(posted(request), initial={"text": group and group.line})
    if group and form.is_valid():
        with form.catching_refusals():
            text, signed = form.cleaned_data.get("text", group.line), signature(request, form)
            job = start_merging_group(domain=domain, **which, text=text, retired=action == "retire", signature=signed)
            finish_and_report(request, job, "Saved.")
            return redirect("lessons", pk)
    context = {"domain": domain, "group": group, "form": form, "action": action}
    return render(request, "reliability/curate_group.html", context)


@reviewers_only
def curate(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    lesson = get_object_or_404(Lesson.objects.select_related("domain"), pk=pk)
    back = way_back(request) or reverse("lessons", args=[lesson.domain_id])
    form = (WordingForm if action == "reword" else ReasonForm)(posted(request), initial={"text": lesson.text})
    if form.is_valid():
        with form.catching_refusals():
            signed = signature(request, form)
            if action == "reword":
                job = start_rewording(lesson=lesson, text=form.cleaned_data["text"], signature=signed)
                finish_and_report(request, job, "Saved.")
                return redirect(back)
            if action in {"pin", "unpin"}:
                set_pinned(lesson=lesson, pinned=action == "pin", signature=signed)
            elif action in {"keep", "release"}:
                set_kept(lesson=lesson, kept=action == "keep", signature=signed)
            else:
                set_retired(lesson=lesson, retired=action == "retire", signature=signed)
            messages.success(request, "Saved.")
            return redirect(back)
    context = {"domain": lesson.domain, "lesson": lesson, "form": form, "action": action, "back": back}
    return render(request, "reliability/curate.html", context)

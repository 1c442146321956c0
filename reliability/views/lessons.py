from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.views import reviewers_only
from reliability.corrections import approve_lessons, merge_lessons, reword_lesson, set_pinned, set_retired
from reliability.lessons import near_duplicates
from reliability.models import Domain, Lesson
from reliability.prompts import for_prompt, token_cost
from reliability.views.corrections import signature, ticked
from reliability.views.forms import ReasonForm, WordingForm
from selfmodel_common.pagination import paginate
from selfmodel_common.text import counted, matching, one_line
from selfmodel_common.views import posted

_MERGED_AT_ONCE = 200


@require_safe
def lesson_list(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = domain.lessons.order_by("success", "-pinned", "-count", "id")
    if text := one_line(request.GET.get("q", ""))[:255]:
        lessons = lessons.filter(matching(text, "text"))
    groups = near_duplicates(lessons.in_use().only("domain", "success", "text", "count"))
    context = {
        "domain": domain,
        "tokens": token_cost(*for_prompt([domain])),
        "suggestions": paginate(request, [group[:_MERGED_AT_ONCE] for group in groups], 5, "suggestions"),
        "lessons": paginate(request, lessons.in_use(), 50),
        "held_count": domain.lessons.in_use().filter(held=True).count(),
        "retired": paginate(request, lessons.retired(), 20, "retired"),
    }
    return render(request, "reliability/lessons.html", context)


@reviewers_only
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = list(domain.lessons.filter(pk__in=ticked(request, "lesson")).order_by("-count", "id"))
    form = WordingForm(posted(request), initial={"text": lessons[0].text if lessons else ""})
    if form.is_valid():
        with form.catching_refusals():
            text = form.cleaned_data["text"]
            merge_lessons(domain=domain, lessons=lessons, text=text, signature=signature(request, form))
            messages.success(request, f"Merged {counted(len(lessons), 'lesson')}.")
            return redirect("lessons", pk)
    return render(request, "reliability/merge_lessons.html", {"domain": domain, "lessons": lessons, "form": form})


@reviewers_only
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    domain = get_object_or_404(Domain, pk=pk)
    lessons = list(domain.lessons.filter(pk__in=ticked(request, "lesson"), held=True).order_by("-count", "id"))
    form = ReasonForm(posted(request))
    if form.is_valid():
        with form.catching_refusals():
            count = approve_lessons(domain=domain, lessons=lessons, signature=signature(request, form))
            messages.success(request, f"Approved {counted(count, 'lesson')}.")
            return redirect("lessons", pk)
    return render(request, "reliability/approve_lessons.html", {"domain": domain, "lessons": lessons, "form": form})


@reviewers_only
def curate(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    lesson = get_object_or_404(Lesson.objects.select_related("domain"), pk=pk)
    form = (WordingForm if action == "reword" else ReasonForm)(posted(request), initial={"text": lesson.text})
    if form.is_valid():
        with form.catching_refusals():
            signed = signature(request, form)
            if action == "reword":
                reword_lesson(lesson=lesson, text=form.cleaned_data["text"], signature=signed)
            elif action in {"pin", "unpin"}:
                set_pinned(lesson=lesson, pinned=action == "pin", signature=signed)
            else:
                set_retired(lesson=lesson, retired=action == "retire", signature=signed)
            messages.success(request, "Saved.")
            return redirect("lessons", lesson.domain_id)
    context = {"domain": lesson.domain, "lesson": lesson, "form": form, "action": action}
    return render(request, "reliability/curate.html", context)

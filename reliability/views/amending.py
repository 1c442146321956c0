"""The page on which a reviewer amends a sample's verdict."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from inventory.views.access import reviewers_only
from reliability.corrections.amending import amend_by_hand
from reliability.lessons.grouping import leading_lessons
from reliability.models import Sample, changes_in
from reliability.recording.revising import Histories
from reliability.views.corrections import signature
from reliability.views.forms import AmendForm
from reliability.views.record import standing_of
from selfmodel_common.views import posted


@reviewers_only
def amend_sample(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample.objects.select_related("domain"), pk=pk)
    domain, texts = sample.domain, {"failure_pattern": sample.failure_pattern, "strategy": sample.strategy}
    form = AmendForm(posted(request), initial={"result": "failure" if sample.success else "success", **texts})
    if form.is_valid():
        success, field = form.verdict
        with form.catching_refusals():
            lesson = form.cleaned_data[field]
            amend_by_hand(sample=sample, success=success, lesson=lesson, signature=signature(request, form))
            messages.success(request, f"Amended. {domain.name} {standing_of(domain)}.")
            return redirect(f"{domain.get_absolute_url()}?point={sample.pk}#picked")
    context = {
        "domain": domain,
        "sample": sample,
        "form": form,
        "history": changes_in(Histories([sample.pk]).of(sample)),
        "known_failures": [lesson.text for group, lesson in leading_lessons(domain) if not group.success],
    }
    return render(request, "reliability/amend.html", context)

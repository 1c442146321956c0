from functools import cache, partial

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.views import reviewers_may_post
from reliability.audit import (
    SECTIONS,
    Period,
    as_markdown,
    by_section,
    decisions_for,
    finish_review,
    movements,
    period_of,
    row_for,
    side_by_side,
)
from reliability.models import Review
from reliability.views.domain import people
from reliability.views.filters import PeriodFilter
from reliability.views.forms import FinishReviewForm
from selfmodel_common.api import plain_text
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.views import as_download, posted

_ROWS_A_SECTION = 12


@reviewers_may_post
def audit_page(request: HttpRequest) -> HttpResponse:
    filters = PeriodFilter(request.GET)
    period = period_of(filters.chosen("since"), filters.chosen("until"))
    reviews = Review.objects.defer("sections", "decisions").order_by("-id")
    latest = reviews.first()
    form = FinishReviewForm(posted(request))
    if form.is_valid():
        summary, previous_id = form.cleaned_data["summary"], form.cleaned_data["previous"]
        review, is_new = finish_review(
            period=period, summary=summary, by=request.user.get_username(), previous_id=previous_id
        )
        if is_new or review.summary == summary:
            messages.success(request, "Review finished. The next one starts where this one ends.")
            return redirect(review)
        form = FinishReviewForm({"summary": summary, "previous": latest.pk if latest else 0})
        form.add_error(None, f"{review.finished_by} finished a review meanwhile. Send yours again to keep it too.")
    form.initial["previous"] = latest.pk if latest else 0
    return _render_audit(request, period, reviews, {"filters": filters, "period": period, "form": form})


def _render_audit(request: HttpRequest, period: Period, reviews: QuerySet[Review], context: Context) -> HttpResponse:
    found = cache(partial(movements, period))
    sections = cache(lambda: by_section(found(), period))

    @cache
    def section(name: str) -> Context:
        page = paginate(request, sections()[name], _ROWS_A_SECTION, name)
        rows = [row_for(each, period) for each in page]
        return {"section": {"name": name, "title": SECTIONS[name], "page": page, "rows": rows}}

    def rest() -> Context:
        every_section = [section(name)["section"] for name in SECTIONS]
        unsearched = len(found()[0].assessments.skipped) if found() else 0
        return {"domain_count": len(found()), "sections": every_section, "unsearched": unsearched, "people": people()}

    def shared() -> Context:
        agents, rows = side_by_side(found())
        return {"agents": agents, "shared": paginate(request, rows, 15, "shared")}

    def decisions() -> Context:
        return {"decisions": paginate(request, decisions_for(period).reverse(), 10, "decisions")}

    fragments = {
        **{name: Fragment(partial(section, name), [name], "section") for name in SECTIONS},
        "shared": Fragment(shared, ["shared"]),
        "decision-list": Fragment(decisions, ["decisions"]),
        "reviews": Fragment(lambda: {"reviews": paginate(request, reviews, 6, "reviews")}, ["reviews"]),
    }
    return render_page(request, "reliability/audit.html", context, fragments, rest)


@require_safe
def review_page(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "reliability/review.html", {"review": get_object_or_404(Review, pk=pk)})


@require_safe
def review_file(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(Review, pk=pk)
    return as_download(plain_text(as_markdown(review)), f"review {review.finished_at:%F}", "md")

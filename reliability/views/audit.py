from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.pages import as_download, paginate, posted, reviewers_may_post
from inventory.wire import plain_text
from reliability.audit import SECTIONS, by_section, movements, period_of, row_for, side_by_side
from reliability.filters import PeriodFilter
from reliability.forms import FinishReviewForm
from reliability.models import Review
from reliability.review_file import as_markdown
from reliability.reviews import decisions_for, finish_review
from reliability.views.domain import people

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
    found = movements(period)
    pages = {n: paginate(request, listed, _ROWS_A_SECTION, n) for n, listed in by_section(found, period).items()}
    agents, shared = side_by_side(found)
    context = {
        "filters": filters,
        "period": period,
        "form": form,
        "domain_count": len(found),
        "sections": [
            {"name": name, "title": SECTIONS[name], "page": page, "rows": [row_for(each, period) for each in page]}
            for name, page in pages.items()
        ],
        "agents": agents,
        "shared": paginate(request, shared, 15, "shared"),
        "decisions": paginate(request, decisions_for(period).reverse(), 10, "decisions"),
        "reviews": paginate(request, reviews, 6, "reviews"),
        "people": people(),
    }
    return render(request, "reliability/audit.html", context)


@require_safe
def review_page(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "reliability/review.html", {"review": get_object_or_404(Review, pk=pk)})


@require_safe
def review_file(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(Review, pk=pk)
    return as_download(plain_text(as_markdown(review)), f"review {review.finished_at:%F}", "md")

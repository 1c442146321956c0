"""The audit page, and the pages of finished reviews."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from inventory.views.access import reviewers_may_post
from reliability.audit.decisions import in_local_time
from reliability.audit.handover import Handover
from reliability.audit.markdown import as_markdown
from reliability.audit.reviews import record_review
from reliability.audit.sections import SECTIONS, period_of
from reliability.audit.sheets import HANDOVER, Sheet, draw_sheet
from reliability.models import Review
from reliability.views.audit_forms import AuditFilter, ReviewForm
from reliability.views.domain import people
from selfmodel_common.api import plain_text
from selfmodel_common.fragments import Context, Fragment, render_page
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.text import counted
from selfmodel_common.views import as_download

_ROWS_AT_FIRST = dict.fromkeys(SECTIONS, 3) | {"new": 6, "still": 4, HANDOVER: 6}
_MORE_ROWS = 20
_MOST_ROWS = 75  # Each row has two fields, and Django accepts a form of at most 1,000 fields.
SAVED_SUMMARY = "audit_summary"  # The session key that holds the summary from a save until the review is finished.


@reviewers_may_post
def audit_page(request: HttpRequest) -> HttpResponse:
    filters = AuditFilter(request.GET)
    form = _sent_form(request, filters) if request.method == "POST" else None
    if form and not form.errors and (response := _save(request, form)):
        return response
    past = (
        Review.objects.select_related("agent")
        .defer("sections", "mistakes", "handover", "decisions", "scores")
        .order_by("-id")
    )
    fragments = {"reviews": Fragment(lambda: {"reviews": paginate(request, past, 5, "reviews")}, ["reviews"])}
    return render_page(request, "reliability/audit.html", {}, fragments, lambda: _context(request, filters, form))


def _draw(request: HttpRequest, filters: AuditFilter) -> Sheet:
    return draw_sheet(
        period_of(filters.chosen("since"), filters.chosen("until"), filters.scope),
        filters.scope,
        reader=request.user.get_username(),
        lengths={name: _length(request, name) for name in _ROWS_AT_FIRST},
        with_silent=filters.chosen("silent"),
        of_the_past=filters.is_of_the_past,
    )


def _length(request: HttpRequest, section: str) -> int:
    asked = request.GET.get(section, "")
    return max(min(int(asked), _MOST_ROWS) if asked.isdecimal() and len(asked) < 9 else 0, _ROWS_AT_FIRST[section])


def _sent_form(request: HttpRequest, filters: AuditFilter) -> ReviewForm:
    if sheet := Sheet.unsealed(request.POST.get("sheet", "")):
        form = ReviewForm(request.POST, sheet)
    else:
        form = ReviewForm(request.POST, _draw(request, filters))
        form.add_error(None, "This page was out of date, so nothing was saved. Check it, and send it again.")
    return form


def _save(request: HttpRequest, form: ReviewForm) -> HttpResponse | None:
    """Save every row, whichever button was pressed. Return None if a row has an error to show."""
    by, summary = request.user.get_username(), form.cleaned_data["summary"]
    if not form.save_rows(by):
        form.add_error(None, "A row below could not be saved. The others were, and the review is still open.")
        return None
    typed = [each.row["domain_id"] for each in form.typed_rows]
    if "save" in request.POST:
        request.session[SAVED_SUMMARY] = summary
        messages.success(request, f"Saved for {counted(len(typed), 'domain')}." if typed else "No row had changed.")
        return redirect(request.get_full_path() + (f"#row-{typed[-1]}" if typed else ""))
    review, is_new = record_review(sheet=form.sheet, summary=summary, by=by, followed_up=typed)
    if not is_new and (review.finished_by, review.summary) != (by, summary):
        request.session[SAVED_SUMMARY] = summary
        kept = "Your owners and notes are saved. Finish again to record them and your summary too."
        messages.warning(request, f"{review.finished_by} finished a review meanwhile. {kept}")
        return redirect(request.get_full_path())
    request.session.pop(SAVED_SUMMARY, None)
    messages.success(request, f"Review finished. {_what_follows(review)}")
    return redirect(review)


def _what_follows(review: Review) -> str:
    if review.of_the_past:
        return "It was of past dates, so the current period stays as it is."
    if review.subject:
        return "The next one with these filters starts where it ends. The whole team’s period stays as it is."
    return "The next one starts where this one ends."


def _context(request: HttpRequest, filters: AuditFilter, form: ReviewForm | None) -> Context:
    form = form or ReviewForm(None, _draw(request, filters), initial={"summary": request.session.get(SAVED_SUMMARY)})
    sheet, sections = form.sheet, []
    for section in sheet.sections:
        forms = [form.rows[row["domain_id"]] for row in section["rows"]]
        sections.append(section | {"forms": forms} | _paging(request, section["name"], len(forms), section["total"]))
    return {
        "filters": filters,
        "form": form,
        "sheet": sheet,
        "period": sheet.period,
        "follows_a_review": sheet.scope.reviews().filter(period_end=sheet.period.start).exists(),
        "sections": sections,
        "handover_paging": _paging(request, HANDOVER, len(sheet.handover.rows), sheet.handover.total),
        "decisions": in_local_time(reversed(sheet.decisions)),
        "people": sorted({*people(), *filters.owners}),
    }


def _paging(request: HttpRequest, name: str, shown: int, total: int) -> Context:
    more, query = max(min(total, shown + _MORE_ROWS, _MOST_ROWS) - shown, 0), request.GET.copy()
    query[name] = str(shown + more)
    return {"name": name, "shown": shown, "total": total, "more": more, "more_url": f"?{query.urlencode()}"}


@require_safe
def review_page(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(Review, pk=pk)
    handover = review.handover and Handover.model_validate(review.handover)
    context = {"review": review, "handover": handover, "decisions": in_local_time(review.decisions)}
    return render(request, "reliability/review.html", context)


@require_safe
def review_file(request: HttpRequest, pk: int) -> HttpResponse:
    review = get_object_or_404(Review, pk=pk)
    return as_download(plain_text(as_markdown(review)), f"review {review.finished_at:%F}", "md")

"""The samples that a domain page's address selects, for both the chart and the list."""

from functools import cache, cached_property
from urllib.parse import urlencode

from django.core.exceptions import BadRequest
from django.db.models import prefetch_related_objects
from django.http import QueryDict

from reliability.domains.samples import OLDEST, CursorPage, Samples, cursor_at, oldest_first, page_of
from reliability.models import Domain, Sample
from reliability.views.filters import SampleFilter
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.forms import FilterForm, IdField
from selfmodel_common.fragments import Context

RECENT = 200
PAGING = ("before", "after", "point")
PARAMETERS = (*SampleFilter.base_fields, *PAGING, "range", "axis")

_PAGE_SIZE = 25
_COUNTED_UP_TO = 1000
_MAIN_FILTERS = ("q", "result", "project", "host", "since", "until")


class _PointFilter(FilterForm):
    point = IdField()


@cache
def _no_filters() -> SampleFilter:
    """Return a shared empty filter. Most visits have no filters, and a form with so many fields is slow to build."""
    return SampleFilter(QueryDict())


class Selection:
    def __init__(self, domain: Domain, query: QueryDict) -> None:
        self.domain, self.query = domain, query
        self.filters = SampleFilter(query) if any(map(query.get, SampleFilter.base_fields)) else _no_filters()
        self.samples: Samples = self.filters.apply(domain.samples.all()) if self.filters.given else domain.samples.all()

    @cached_property
    def point(self) -> Sample | None:
        """Return the sample that is highlighted on the chart and in the list, if any."""
        pk = _PointFilter(self.query).chosen("point") if self.query.get("point") else None
        return self.samples.filter(pk=pk, voided=False).first() if pk else None

    @cached_property
    def is_recent(self) -> bool:
        """Return whether the chart shows only the latest samples."""
        if self.filters.given or self.query.get("range") == "all":
            return False
        if not self.point:
            return True
        return not oldest_first(self.samples.filter(voided=False), self.point.position)[RECENT - 1 :].exists()

    @property
    def chart_query(self) -> str:
        return self._query_of(*self.filters.given, "range", "point")

    @cached_property
    def list_query(self) -> str:
        """Return the query string for a link that keeps the list as it is."""
        return self._query_of(*self.filters.given, "range", "axis", "before", "after")

    def _query_of(self, *names: str) -> str:
        return urlencode({name: self.query[name] for name in names if self.query.get(name)})

    def page(self) -> CursorPage:
        before, after = self.query.get("before", ""), self.query.get("after", "")
        try:
            page = page_of(self.samples, size=_PAGE_SIZE, before=before, after=after)
        except InvalidRequest as refusal:
            raise BadRequest(refusal.message) from refusal
        if self.point and self.point not in page.samples:
            page = page_of(self.samples, size=_PAGE_SIZE, before=cursor_at((self.point.occurred_at, self.point.pk + 1)))
        for sample in page.samples:
            sample.agent = self.domain.agent
        prefetch_related_objects([sample for sample in page.samples if sample.host_id], "host")
        prefetch_related_objects([sample for sample in page.samples if sample.run_id], "run")
        prefetch_related_objects([sample for sample in page.samples if sample.first_time is False], "mistakes")
        return page


def samples_context(selection: Selection) -> Context:
    filters, samples, page = selection.filters, selection.samples, selection.page()
    is_counted = filters.given and (page.older or page.newer)
    chosen = [filters[name] for name in filters.given]
    more = [field for field in filters.visible_fields() if field.name not in _MAIN_FILTERS]
    lesson_id = filters.chosen("lesson")
    any_counted = samples.filter(voided=False).exists() if chosen else selection.domain.sample_count > 0
    return {
        "selection": selection,
        "recent": RECENT,
        "filters": filters,
        "main_filters": [filters[name] for name in _MAIN_FILTERS],
        "more_filters": more,
        "has_more_filters": any(field.name in filters.given for field in more),
        "hidden_filters": [field for field in chosen if field.is_hidden],
        "lesson": selection.domain.lessons.filter(pk=lesson_id).first() if lesson_id else None,
        "matches": samples[: _COUNTED_UP_TO + 1].count() if is_counted else len(page.samples),
        "counted_up_to": _COUNTED_UP_TO,
        "any_counted": any_counted,
        "any_voided": bool(chosen) and samples.filter(voided=True).exists(),
        "page": page,
        "oldest": OLDEST,
    }

"""Which lessons an agent is told."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from reliability.models import Domain, Lesson
from selfmodel_common.sql import CompiledQuery, Param

MAX_LISTED = 50


@dataclass(frozen=True)
class RankedTexts:
    """Texts in the order shown, each with its rank (0 is the last to go), out of `total` that exist."""

    ranked: Sequence[tuple[int, str]] = ()
    total: int = 0

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.ranked]

    def best(self, count: int) -> list[str]:
        return [text for rank, text in self.ranked if rank < count]


_TOLD = ("first_seen", "first_arrival", "text")
_leading = CompiledQuery(
    lambda: (
        Lesson.objects.filter(domain=Param("domain_id"), success=Param("success"))
        .told()
        .by_priority()
        .values_list(*_TOLD)[:MAX_LISTED]
    )
)


def _oldest_first(by_priority: Sequence[Sequence[Any]], total: int) -> RankedTexts:
    ranked = sorted(enumerate(by_priority), key=lambda each: tuple(each[1]))
    return RankedTexts([(rank, text) for rank, (*_, text) in ranked], total)


def told_texts(domain: Domain, *, success: bool) -> list[str]:
    """One kind of one domain's lessons, at a cost that does not grow with their number."""
    rows = _leading(domain_id=domain.pk, success=success)
    return [row[-1] for row in sorted(map(tuple, rows))]


def told_lessons(domains: Sequence[Domain]) -> dict[tuple[int, bool], RankedTexts]:
    """The lessons of many domains, by domain id and kind. Only a list past the limit costs a query of its own."""
    told = Lesson.objects.told().filter(domain__in=[domain.pk for domain in domains])
    groups = told.values_list("domain", "success").annotate(total=Count("id"))
    totals = {(domain_id, success): total for domain_id, success, total in groups}
    crowded = {domain_id for (domain_id, _), total in totals.items() if total > MAX_LISTED}
    rows: dict[tuple[int, bool], list[Sequence[Any]]] = defaultdict(list)
    rest = Lesson.objects.told().filter(domain__in={domain_id for domain_id, _ in totals} - crowded)
    for domain_id, success, *row in rest.by_priority().values_list("domain", "success", *_TOLD):
        rows[domain_id, success].append(row)
    for domain_id, success in totals:
        if domain_id in crowded:
            rows[domain_id, success] += _leading(domain_id=domain_id, success=success)
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    return {kind: _oldest_first(rows[kind][:MAX_LISTED], totals.get(kind, 0)) for kind in kinds}

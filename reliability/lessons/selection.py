"""Which lessons an agent is told."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import BigIntegerField, Count, ExpressionWrapper, F

from reliability.models import Domain, Lesson, LessonQuerySet
from selfmodel_common.sql import CompiledQuery, Param, Statement

MAX_LISTED = 50
Kind = tuple[int, bool]  # A domain's id, and whether these are its strategies.
GROUP = ExpressionWrapper(F("shape") + F("domain_id"), BigIntegerField())  # One shape in one domain.


@dataclass(frozen=True)
class RankedTexts:
    """Texts in the order shown, each with its rank (the lowest is the last to go), out of `total` that exist."""

    ranked: Sequence[tuple[int, str]] = ()
    total: int = 0

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.ranked]

    def best(self, count: int) -> list[str]:
        return [text for rank, text in self.ranked if rank < count]


class Told(NamedTuple):
    first_seen: object
    first_arrival: int
    id: int
    text: str


def ranks(favoured: int) -> list[int]:
    """For a list in the order of priority. Its favoured lessons rank under 0, so they outlast every list's others."""
    return [*range(-MAX_LISTED, 0)[:favoured], *range(favoured, MAX_LISTED)]


def ranked(by_priority: Sequence[Told], total: int, favoured: int = 0) -> RankedTexts:
    """Shown from the oldest. Those that were written and never seen come first."""
    leading = zip(ranks(favoured), by_priority, strict=False)
    by_age = sorted(leading, key=lambda each: (each[1].first_seen is not None, each[1]))
    return RankedTexts([(rank, lesson.text) for rank, lesson in by_age], total)


def told_except_hidden() -> LessonQuerySet:
    """For a compiled query, whose `hidden` holds values of `GROUP` and comes from `never_empty`."""
    return Lesson.objects.told().alias(group=GROUP).exclude(group__in=Param("hidden"))


def never_empty(ids: Collection[int]) -> set[int]:
    return {0, *ids}


_leading = CompiledQuery(
    lambda: (
        told_except_hidden()
        .filter(domain=Param("domain_id"), success=Param("success"))
        .by_priority()
        .values_list(*Told._fields)[:MAX_LISTED]
    )
)
_totals = CompiledQuery(
    lambda: told_except_hidden().filter(domain__in=Param("ids")).values_list("domain", "success").annotate(Count("id"))
)
_all_of = CompiledQuery(
    lambda: (
        told_except_hidden()
        .filter(domain__in=Param("ids"))
        .by_priority()
        .values_list("domain", "success", *Told._fields)
    )
)


def told_texts(domain_id: int, success: bool, hidden: Collection[int]) -> Statement[list[str]]:
    """One kind of one domain's lessons, at a cost that does not grow with their number."""
    return _leading.statement(
        lambda rows: ranked(list(map(Told._make, rows)), 0).texts,
        domain_id=domain_id,
        success=success,
        hidden=never_empty(hidden),
    )


def told_lessons(domains: Sequence[Domain], hidden: Collection[int] = ()) -> dict[Kind, tuple[list[Told], int]]:
    """The leading lessons of many domains, and their totals. Only a list past the limit costs a query of its own."""
    hidden = never_empty(hidden)
    counts = _totals(ids={domain.pk for domain in domains}, hidden=hidden)
    totals = {(domain_id, success): total for domain_id, success, total in counts}
    crowded = {domain_id for (domain_id, _), total in totals.items() if total > MAX_LISTED}
    rows: dict[Kind, list[Told]] = defaultdict(list)
    for domain_id, success, *row in _all_of(ids={domain_id for domain_id, _ in totals} - crowded, hidden=hidden):
        rows[domain_id, success].append(Told(*row))
    for domain_id, success in totals:
        if domain_id in crowded:
            rows[domain_id, success] += map(Told._make, _leading(domain_id=domain_id, success=success, hidden=hidden))
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    return {kind: (rows[kind], totals.get(kind, 0)) for kind in kinds}

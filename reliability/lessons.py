"""How lessons are keyed and sighted, and which of them an agent is told."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count

from inventory.text import key_of
from reliability import ledger
from reliability.guardrail import CEILING, Lines
from reliability.models import Domain, Lesson, Position
from reliability.paging import oldest_first

Ranked = list[tuple[str, Position]]  # Text and first sighting, the one most worth keeping first.


def wording_key(success: bool, text: str) -> str:
    return key_of(f"{'strategy' if success else 'failure'}:{text}")


def _lines(ranked: Ranked, total: int) -> Lines:
    by_first_sighting = sorted(enumerate(ranked), key=lambda each: each[1][1])
    return Lines([(rank, text) for rank, (text, _) in by_first_sighting], total)


def told_texts(domain: Domain, *, success: bool) -> list[str]:
    """One kind of one domain's lessons, at a cost that does not grow with their number."""
    ranked = ledger.leading_lessons(domain.pk, success, CEILING)
    return _lines(ranked, len(ranked)).texts


def told_lessons(domains: Sequence[Domain]) -> dict[tuple[int, bool], Lines]:
    """The lessons of many domains, by domain id and kind. Only a list past the ceiling costs a query of its own."""
    in_use = Lesson.objects.in_use().filter(domain__in=[domain.pk for domain in domains])
    groups = in_use.values_list("domain", "success").annotate(total=Count("id"))
    totals = {(domain_id, success): total for domain_id, success, total in groups}
    crowded = {domain_id for (domain_id, _), total in totals.items() if total > CEILING}
    ranked: dict[tuple[int, bool], Ranked] = defaultdict(list)
    rest = Lesson.objects.in_use().filter(domain__in={domain_id for domain_id, _ in totals} - crowded)
    rows = rest.order_by("-pinned", "-last_seen", "-last_arrival").values_list(
        "domain", "success", "text", "first_seen", "first_arrival"
    )
    for domain_id, success, text, first_seen, first_arrival in rows:
        assert first_seen is not None
        ranked[domain_id, success].append((text, (first_seen, first_arrival)))
    for group in totals:
        if group[0] in crowded:
            ranked[group] = ledger.leading_lessons(*group, CEILING)
    kinds = [(domain.pk, success) for domain in domains for success in (False, True)]
    return {kind: _lines(ranked[kind][:CEILING], totals.get(kind, 0)) for kind in kinds}


def move_sightings(lesson: Lesson) -> None:
    """Set the first and last sighting from the samples that count now. The caller saves the lesson."""
    positions = oldest_first(lesson.samples.filter(voided=False)).values_list("occurred_at", "id")
    lesson.first_seen, lesson.first_arrival = positions.first() or (None, 0)
    lesson.last_seen, lesson.last_arrival = positions.last() or (None, 0)

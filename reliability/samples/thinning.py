"""Summing up samples in stretches of equal length, so that no failure or dip is lost when they are too many to draw."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reliability.samples.ordering import Samples, oldest_first
from selfmodel_common.sql import query


class Stretch(NamedTuple):
    first_id: int
    size: int
    failures: int
    lowest: float  # Of its scores.
    mean: float


def stretches_of(samples: Samples, size: int) -> Iterator[Stretch]:
    """Oldest first. The last may be shorter."""
    rows = oldest_first(samples.filter(voided=False)).values_list("id", "success", "score_after").iterator()
    while some := list(islice(rows, size)):
        ids, results, scores = zip(*some, strict=True)
        yield Stretch(ids[0], len(ids), results.count(False), min(scores), sum(scores) / len(scores))


_COUNTED = "FROM reliability_sample WHERE domain_id = %(domain)s AND NOT voided"
_ONWARD = f"{_COUNTED} AND (occurred_at, id) >= (here.occurred_at, here.id) ORDER BY occurred_at, id"
_FROM_EACH = "FROM firsts JOIN reliability_sample here ON here.id = firsts.id"
# The ORM has no recursive query. The figures come as one text because SQLite has no lateral join.
_STRETCHES = f"""
    WITH RECURSIVE firsts(place, id) AS (
        SELECT 0, (SELECT id {_COUNTED} ORDER BY occurred_at, id LIMIT 1)
        UNION ALL
        SELECT place + 1, (SELECT id {_ONWARD} LIMIT 1 OFFSET %(size)s) {_FROM_EACH}
    )
    SELECT place, here.id, (
        SELECT count(*) || ' ' || sum(CAST(success AS integer)) || ' ' || min(score_after) || ' ' || avg(score_after)
        FROM (SELECT success, score_after {_ONWARD} LIMIT %(size)s) stretch
    ) {_FROM_EACH}"""


def stretches_of_domain(domain_id: int, size: int) -> Iterator[Stretch]:
    """The same for all of a domain's samples, summed up in the database, which is several times quicker."""
    for _, first_id, figures in sorted(query(_STRETCHES, domain=domain_id, size=size), key=tuple):
        count, successes, lowest, mean = figures.split()
        yield Stretch(first_id, int(count), int(count) - int(successes), float(lowest), float(mean))

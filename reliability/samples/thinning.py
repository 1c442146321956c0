"""Summing up samples in stretches of equal length, so that no failure or dip is lost when they are too many to draw.

Reading all of a long history is slow, so the background work stores its stretches. A change to the past drops those
that it touches, and what is not stored is read from the samples. So an answer never waits for that work.
"""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice, pairwise
from statistics import fmean
from typing import NamedTuple

from django.db.models import Count, F

from inventory.agents import writing
from reliability.models import Domain, Sample, StoredStretch
from reliability.samples.ordering import Samples, oldest_first
from selfmodel_common.sql import CompiledQuery, Param, insert_instances, query

LONG_HISTORY = 10_000
_SIZE = StoredStretch.SIZE
_STORED_AT_ONCE = 200  # Under the agent's lock, for about 10 ms.
_REST = 0.05  # Seconds between two such turns, in which other writes have the lock.
_FEWEST_TO_STORE = 20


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
        yield Stretch(ids[0], len(ids), results.count(False), min(scores), fmean(scores))


_stored = CompiledQuery(
    lambda: (
        StoredStretch.objects.filter(domain=Param("domain_id"))
        .order_by("id")
        .values_list("next_id", "first_id", "failures", "lowest", "mean")
    )
)


def stretches_of_domain(domain: Domain, least_size: int) -> Iterator[Stretch]:
    """The same for all of a domain's samples, with the size rounded up to a whole number of stored stretches."""
    rows = _stored(domain_id=domain.pk)
    parts = [Stretch(first_id, _SIZE, failures, lowest, mean) for _, first_id, failures, lowest, mean in rows]
    parts += _summed_up(domain, rows[-1][0] if rows else None, most=domain.sample_count)
    step = math.ceil(least_size / _SIZE)
    return (_joined(parts[start : start + step]) for start in range(0, len(parts), step))


def _joined(parts: Sequence[Stretch]) -> Stretch:
    ids, sizes, failures, lowest, means = zip(*parts, strict=True)
    return Stretch(ids[0], sum(sizes), sum(failures), min(lowest), fmean(means, sizes))


def store_stretches() -> None:
    """Background work: bring the stored stretches of long histories up to date."""
    long = Domain.objects.filter(sample_count__gt=LONG_HISTORY).annotate(stored=Count("stretches"))
    for domain in long.filter(sample_count__gt=(F("stored") + _FEWEST_TO_STORE) * _SIZE):
        while store_next_stretches(domain) == _STORED_AT_ONCE:
            time.sleep(_REST)


def store_next_stretches(domain: Domain) -> int:
    with writing(domain.agent_id):
        next_id = domain.stretches.order_by("id").values_list("next_id", flat=True).last()
        found = _summed_up(domain, next_id, most=_STORED_AT_ONCE + 1)
        times = dict(Sample.objects.filter(pk__in=[each.first_id for each in found]).values_list("id", "occurred_at"))
        new = [
            StoredStretch(
                domain=domain,
                first_id=stretch.first_id,
                next_id=following.first_id,
                next_at=times[following.first_id],
                failures=stretch.failures,
                lowest=stretch.lowest,
                mean=stretch.mean,
            )
            for stretch, following in pairwise(found)
        ]
        insert_instances(new)
    return len(new)


def forget_stretches(domain: Domain, since: datetime) -> None:
    """For when the history has changed from that time on. Call it inside `writing`."""
    domain.stretches.filter(next_at__gte=since).delete()


_COUNTED = "FROM reliability_sample WHERE domain_id = %(domain)s AND NOT voided"
_ONWARD = f"{_COUNTED} AND (occurred_at, id) >= (here.occurred_at, here.id) ORDER BY occurred_at, id"
_FROM_EACH = "FROM firsts JOIN reliability_sample here ON here.id = firsts.id"
# The ORM has no recursive query. The figures come as one text because SQLite has no lateral join.
_SUMMING_UP = f"""
    WITH RECURSIVE firsts(place, id) AS (
        SELECT 1, coalesce(%(first)s, (SELECT id {_COUNTED} ORDER BY occurred_at, id LIMIT 1))
        UNION ALL
        SELECT place + 1, (SELECT id {_ONWARD} LIMIT 1 OFFSET {_SIZE}) {_FROM_EACH} WHERE place < %(most)s
    )
    SELECT place, here.id, (
        SELECT count(*) || ' ' || sum(CAST(success AS integer)) || ' ' || min(score_after) || ' ' || avg(score_after)
        FROM (SELECT success, score_after {_ONWARD} LIMIT {_SIZE}) stretch
    ) {_FROM_EACH}"""


def _summed_up(domain: Domain, first_id: int | None, *, most: int) -> list[Stretch]:
    """Stretches of the stored size, from that sample or else from the first. The database is quicker at it."""
    stretches = []
    for _, sample_id, figures in sorted(query(_SUMMING_UP, domain=domain.pk, first=first_id, most=most), key=tuple):
        size, successes, lowest, mean = figures.split()
        stretches.append(Stretch(sample_id, int(size), int(size) - int(successes), float(lowest), float(mean)))
    return stretches

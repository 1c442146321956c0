"""Summarising samples in stretches of equal length, so that a chart of a long history hides no failure or dip.

Reading all of a long history is slow, so the background work stores its stretches. A change to the past deletes the
stretches from that time on. Whatever is not stored is read from the samples, so a chart never waits for that work.
"""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice, pairwise
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import Count, F, Value

from inventory.agents.leases import attempt
from inventory.agents.locking import writing
from reliability.domains.samples import Samples, between, oldest_first
from reliability.models import Domain, Sample, StoredStretch
from selfmodel_common.sql.statements import Statement
from selfmodel_common.sql.storing import insert_instances

LONG_HISTORY = 10_000
_SIZE = StoredStretch.SIZE
_STORED_AT_ONCE = 100  # This is small because the stretches are stored under the agent's lock.
_REST = 0.05  # Seconds of pause between two batches of stretches, so that other writes get the lock.
_FEWEST_TO_STORE = 20


class Stretch(NamedTuple):
    first_id: int
    size: int
    failures: int
    lowest: float  # The lowest score in the stretch.
    mean: float


def stretches_of(samples: Samples, size: int, *, most: int | None = None) -> Iterator[Stretch]:
    """Yield stretches of `size` counted samples, oldest first. The last stretch may be shorter."""
    counted = oldest_first(samples.filter(voided=False))[: most and most * size]
    rows = counted.values_list("id", "success", "score_after").iterator()
    while some := list(islice(rows, size)):
        ids, results, scores = zip(*some, strict=True)
        yield Stretch(ids[0], len(ids), results.count(False), min(scores), fmean(scores))


def stretches_of_domain(domain: Domain, least_size: int) -> Iterator[Stretch]:
    """Return stretches of the domain's whole history, with the size rounded up to a multiple of the stored size.

    Call it inside `consistent_read`.
    """
    stored = domain.stretches.order_by("id").values_list("first_id", Value(_SIZE), "failures", "lowest", "mean")
    parts = [*stored, *stretches_of(_not_stored(domain), _SIZE)]
    step = math.ceil(least_size / _SIZE)
    return (_joined(parts[start : start + step]) for start in range(0, len(parts), step))


def _not_stored(domain: Domain) -> Samples:
    return between(domain.samples.all(), domain.stretches.order_by("id").values_list("next_at", "next_id").last(), None)


def _joined(parts: Sequence[Sequence[Any]]) -> Stretch:
    ids, sizes, failures, lowest, means = zip(*parts, strict=True)
    return Stretch(ids[0], sum(sizes), sum(failures), min(lowest), fmean(means, sizes))


def store_stretches() -> None:
    """Background work: bring the stored stretches of long histories up to date."""
    long = Domain.objects.filter(sample_count__gt=LONG_HISTORY, correction=None).annotate(stored=Count("stretches"))
    for domain in long.filter(sample_count__gt=(F("stored") + _FEWEST_TO_STORE) * _SIZE):
        attempt(f"Summing up domain {domain.pk} for its chart", partial(_store_all_stretches, domain))


def _store_all_stretches(domain: Domain) -> None:
    while store_next_stretches(domain) == _STORED_AT_ONCE:
        time.sleep(_REST)


def store_next_stretches(domain: Domain) -> int:
    with writing(domain.agent_id):
        found = list(stretches_of(_not_stored(domain), _SIZE, most=_STORED_AT_ONCE + 1))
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


def forget_stretches(domain: Domain, since: datetime) -> Statement[int]:
    """Return the statement that deletes the stored stretches which a change to the history at `since` makes wrong."""
    sql = f"DELETE FROM {StoredStretch._meta.db_table} WHERE domain_id = %s AND next_at >= %s"
    return Statement(sql, [domain.pk, since], len)

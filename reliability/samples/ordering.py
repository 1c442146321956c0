"""The order of samples: by time, then by arrival."""

from django.db.models import Field, Func, QuerySet
from django.db.models.lookups import GreaterThan, GreaterThanOrEqual, LessThan, LessThanOrEqual

from reliability.models import Position, Sample
from selfmodel_common.sql import Param

Samples = QuerySet[Sample]


class _Pair(Func):
    """SQL's `(a, b)`. Comparing (time, id) pairs takes one index seek, however many samples share a time."""

    function = ""
    output_field = Field()


def newest_first(samples: Samples, before: Position | tuple[Param, Param] | None = None) -> Samples:
    if before:
        samples = samples.filter(LessThan(_Pair("occurred_at", "id"), _Pair(*before)))
    return samples.order_by("-occurred_at", "-id")


def oldest_first(samples: Samples, after: Position | tuple[Param, Param] | None = None) -> Samples:
    if after:
        samples = samples.filter(GreaterThan(_Pair("occurred_at", "id"), _Pair(*after)))
    return samples.order_by("occurred_at", "id")


def between(samples: Samples, start: Position | None, end: Position | None) -> Samples:
    """Both ends are included."""
    for lookup, position in ((GreaterThanOrEqual, start), (LessThanOrEqual, end)):
        if position:
            samples = samples.filter(lookup(_Pair("occurred_at", "id"), _Pair(*position)))
    return samples

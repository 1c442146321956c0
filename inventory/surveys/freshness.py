"""How fresh the inventories of many hosts are."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max

from inventory.models import Gap, Host
from inventory.surveys.in_force import STALE_EXPLANATIONS, staleness


class Freshness(NamedTuple):
    host: Host
    why_stale: str
    open_gaps: int

    @property
    def is_stale(self) -> bool:
        """Nobody expects a new survey from a host that has gone, or that never surveyed."""
        return bool(self.why_stale and self.host.surveyed_at and self.host.is_live)


def freshness_of(hosts: Iterable[Host]) -> list[Freshness]:
    """Stale hosts first, unless they are new or not live."""
    hosts = list(hosts)
    gaps = Gap.objects.filter(host__in=hosts)
    last_gap = dict(gaps.values_list("host").annotate(Max("last_reported")))
    open_gaps = dict(gaps.open().values_list("host").annotate(Count("id")))
    rows = [Freshness(host, _why_stale(host, last_gap.get(host.pk)), open_gaps.get(host.pk, 0)) for host in hosts]
    return sorted(rows, key=lambda row: (not row.is_stale or bool(row.host.new_since), row.host.list_order))


def _why_stale(host: Host, last_gap_at: datetime | None) -> str:
    if host.surveyed_at is None:
        return "never surveyed"
    return "; ".join(STALE_EXPLANATIONS[reason] for reason in staleness(host.surveyed_at, last_gap_at))

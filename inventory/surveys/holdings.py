"""Which snapshots have a capability, which are known to lack it, and what a host lacks compared with its peers."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from django.db.models import Count, Max, OuterRef, Subquery

from inventory.capabilities import Capability, Coverage, capability_key, qualified
from inventory.models import Host, Item, Snapshot, Survey
from inventory.surveys.in_force import HostState


class Holdings(NamedTuple):
    has: frozenset[str] = frozenset()
    lacks: frozenset[str] = frozenset()


def snapshots_having(need: str, snapshot_ids: Collection[int]) -> set[int]:
    items = Item.objects.of(snapshot_ids).filter(key=capability_key(need), available=True)
    return set(items.values_list("listed_in", flat=True))


def snapshots_lacking(need: str, snapshot_ids: Collection[int]) -> set[int]:
    items = Item.objects.of(snapshot_ids).filter(key=capability_key(need))
    listed = dict(items.values_list("listed_in", "available"))
    return {
        snapshot_id
        for snapshot_id, coverage in _coverage_of(snapshot_ids).items()
        if not listed.get(snapshot_id, not coverage.covers(qualified(need)))
    }


def last_listings(need: str, host_ids: Collection[int]) -> dict[int, Survey]:
    """Return the last survey, from any session, that found the capability on each host. The keys are host ids."""
    items = Item.objects.of(Snapshot.objects.filter(host__in=host_ids))
    having = items.filter(key=capability_key(need), available=True)
    surveys = Survey.objects.filter(snapshot__in=having.values("listed_in"))
    latest = surveys.values("host").annotate(last=Max("id")).values("last")
    return {survey.host_id: survey for survey in Survey.objects.filter(pk__in=latest)}


def what_differs(weights: Mapping[int, int], least: int) -> dict[int, Holdings]:
    """Return what each snapshot has and lacks, among the capabilities that only some of the snapshots have.

    `weights` is keyed by snapshot id. A capability counts only if the snapshots that have it weigh `least` or more.
    """
    if len(weights) < 2:
        return {}
    items = Item.objects.of(list(weights))
    counts = items.filter(available=True).values_list("key").annotate(count=Count("id"))
    rows = items.exclude(key__in=[key for key, count in counts if count == len(weights)]).order_by("id")
    labels: dict[str, str] = {}
    weight_of: dict[str, int] = defaultdict(int)
    listed: dict[tuple[int, bool], set[str]] = defaultdict(set)
    for key, kind, name, snapshot_id, available in rows.values_list("key", "kind", "name", "listed_in", "available"):
        label = labels.setdefault(key, f"{kind}:{name}")
        listed[snapshot_id, available].add(label)
        weight_of[label] += available * weights[snapshot_id]
    common = frozenset(label for label, weight in weight_of.items() if weight >= least)

    @cache  # Short-lived hosts are mostly alike.
    def holdings(has: frozenset[str], broken: frozenset[str], coverage: Coverage) -> Holdings:
        return Holdings(has, broken | {label for label in common - has if coverage.covers(label)})

    return {
        pk: holdings(common & listed[pk, True], common & listed[pk, False], coverage)
        for pk, coverage in _coverage_of(weights).items()
    }


def _coverage_of(snapshot_ids: Collection[int]) -> dict[int, Coverage]:
    """Return the coverage of the latest survey that found each snapshot."""
    latest = Survey.objects.filter(snapshot=OuterRef("pk")).order_by("-id").values("pk")[:1]
    surveys = Survey.objects.filter(
        pk__in=Snapshot.objects.filter(pk__in=list(snapshot_ids)).values(id_=Subquery(latest))
    )
    return {
        snapshot_id: Coverage(tuple(partial), None if looked_for is None else tuple(looked_for))
        for snapshot_id, partial, looked_for in surveys.values_list("snapshot", "partial", "looked_for")
    }


def found_only_elsewhere(state: HostState) -> list[Capability]:
    """Return what the host looked for in vain but its agent's other live hosts have, the most common first."""
    others = Host.objects.live().filter(agent=state.host.agent_id).exclude(pk=state.host.pk)
    own_keys = Item.objects.of([state.snapshot_id]).values("key")
    items = Item.objects.of(others.values("snapshot")).filter(available=True).exclude(key__in=own_keys)
    spellings = items.values_list("key", "kind", "name").annotate(hosts=Count("id"))
    found: dict[str, Capability] = {}
    for key, kind, name, _ in sorted(spellings, key=lambda row: (-row[3], row[1], row[2])):
        found.setdefault(key, Capability(kind, name))
    coverage = state.coverage
    return [each for each in found.values() if coverage.covers(each.label)]

"""Loading a domain's recent samples, with what their hosts had lost or changed, for the diagnosis."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from django.utils import timezone

from inventory.models import Host, Item, Snapshot
from reliability.diagnosis import CapabilityChange, Finding, Observation, diagnose
from reliability.models import Domain
from reliability.samples import newest_first
from reliability.scoring import Evidence
from selfmodel_common.text import fold, key_of

HISTORY = 1000


def recent_history(domain: Domain, until: datetime | None = None) -> list[Observation]:
    """Oldest first."""
    samples = newest_first(domain.samples.filter(voided=False), (until, 0) if until else None)
    rows = list(samples.values_list("occurred_at", "success", "host", "model", "snapshot", "undated")[:HISTORY])[::-1]
    host_names = dict(Host.objects.filter(pk__in={row[2] for row in rows}).values_list("id", "name"))
    changes = changes_in_force({row[4] for row in rows} - {None})
    spellings: dict[str, str] = {}
    models = {name: spellings.setdefault(fold(name), name) for name in dict.fromkeys(row[3] for row in rows)}
    nothing: frozenset[CapabilityChange] = frozenset()
    return [
        Observation(at, success, host_names.get(host_id, ""), models[model], changes.get(snapshot, nothing), undated)
        for at, success, host_id, model, snapshot, undated in rows
    ]


def findings_for(history: list[Observation]) -> list[Finding]:
    return diagnose(history, zone=timezone.get_current_timezone())


def breakdown(history: Iterable[Observation], by: Literal["host", "model"]) -> list[tuple[str, Evidence]]:
    """The success rate of each host or model, worst first. Empty if no sample names one."""
    results: dict[str, list[bool]] = defaultdict(list)
    for observation in history:
        results[getattr(observation, by)].append(observation.success)
    rates = [(name, Evidence.of(each)) for name, each in results.items()] if any(results) else []
    return sorted(rates, key=lambda each: (each[1].percent, each[0]))


def changes_in_force(snapshot_ids: Collection[int]) -> dict[int, frozenset[CapabilityChange]]:
    """For each snapshot, the losses and changes along its line of parents that still hold in it."""
    if not snapshot_ids:
        return {}
    # What happened on a host before the first of its snapshots here is true of all its samples, so tells nothing.
    oldest = dict(Snapshot.objects.filter(pk__in=snapshot_ids).order_by("-id").values_list("host", "id"))
    span = Snapshot.objects.filter(host__in=oldest, pk__range=(min(snapshot_ids), max(snapshot_ids)))
    snapshots = [each for each in span.order_by("id") if each.pk >= oldest[each.host_id]]
    snapshots = [each for each in snapshots if each.parent_id]
    states = _states_around(snapshots)
    in_force: dict[int | None, dict[str, CapabilityChange]] = {}
    for snapshot in snapshots:
        in_force[snapshot.pk] = _after(snapshot, in_force.get(snapshot.parent_id, {}), states)
    return {pk: frozenset(in_force[pk].values()) for pk in snapshot_ids if pk in in_force}


States = dict[tuple[int | None, str], tuple[bool, bool]]  # (snapshot, capability) to (available, renewed).


def _states_around(snapshots: list[Snapshot]) -> States:
    keys = {key_of(label) for each in snapshots for labels in each.change.values() for label in labels}
    ids = {pk for each in snapshots for pk in (each.pk, each.parent_id)}
    rows = Item.objects.filter(snapshot__in=ids, key__in=keys).values_list("snapshot", "key", "available", "renewed")
    return {(snapshot_id, key): (available, renewed) for snapshot_id, key, available, renewed in rows}


def _after(snapshot: Snapshot, inherited: dict[str, CapabilityChange], states: States) -> dict[str, CapabilityChange]:
    changes = dict(inherited)
    for label in (label for labels in snapshot.change.values() for label in labels):
        key = key_of(label)
        was_available, _ = states.get((snapshot.parent_id, key), (False, False))
        available, renewed = states.get((snapshot.pk, key), (False, False))
        if was_available and (renewed or not available):
            changes[key] = CapabilityChange(label, lost=not available, at=snapshot.taken_at, snapshot_id=snapshot.pk)
        elif renewed:
            changes.pop(key, None)
    return changes

"""Loading a domain's recent samples with their hosts' capabilities, and linking a finding back to its evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone

from inventory.capabilities import qualified
from inventory.models import Host, Item, Snapshot
from inventory.surveys.holdings import Holdings, what_differs
from reliability.diagnosis.candidates import FEWEST_SAMPLES
from reliability.diagnosis.findings import CapabilityChange, Finding, Observation
from reliability.diagnosis.search import diagnose
from reliability.domains.samples import newest_first
from reliability.models import Domain, decode_labels
from reliability.scoring.clustering import Origin
from reliability.scoring.evidence import Evidence
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import fold

HISTORY = 1000

_COLUMNS = [
    "occurred_at",
    "success",
    "host",
    "model",
    "snapshot",
    "undated",
    "task",
    "session_id",
    "label_lines",
    "missing",
    "run",
    "overturned_at",
]
_NO_CHANGES: frozenset[CapabilityChange] = frozenset()
_NOT_SURVEYED = Holdings()
_MOST_SOUGHT = 100  # The database seeks each key in each snapshot. With more keys, reading every item is quicker.


def recent_history(domain: Domain, until: datetime | None = None) -> list[Observation]:
    """Return the domain's latest counted samples as observations, oldest first."""
    samples = newest_first(domain.samples.filter(voided=False), (until, 0) if until else None)
    rows = list(samples.values_list(*_COLUMNS, named=True)[:HISTORY])[::-1]
    host_names = dict(Host.objects.filter(pk__in={row.host for row in rows}).values_list("id", "name"))
    samples_by_snapshot = Counter(row.snapshot for row in rows if row.snapshot)
    fleeting = {snapshot for snapshot, count in samples_by_snapshot.items() if count < FEWEST_SAMPLES}
    changes = changes_in_force(samples_by_snapshot, fleeting)
    holdings = what_differs(samples_by_snapshot, FEWEST_SAMPLES)
    spellings: dict[tuple[str, str], str] = {}

    @cache
    def spelled(field: str, text: str) -> str:
        """Return the first spelling seen, so that names which differ only in case match, as they do in a filter."""
        return spellings.setdefault((field, fold(text)), text)

    @cache
    def labels(lines: str) -> tuple[str, ...]:
        return tuple(spelled("label", f"{name}={value}") for name, value in decode_labels(lines).items())

    return [
        Observation(
            row.occurred_at,
            row.success,
            host_names.get(row.host, ""),
            spelled("model", row.model),
            changes.get(row.snapshot, _NO_CHANGES),
            row.undated,
            Origin(spelled("task", row.task), row.session_id),
            labels(row.label_lines),
            *holdings.get(row.snapshot, _NOT_SURVEYED),
            row.missing and spelled("missing", qualified(row.missing)),
            row.run is not None,
            row.overturned_at,
        )
        for row in rows
    ]


def findings_for(history: Sequence[Observation]) -> list[Finding]:
    """Return the findings. They use and name the site's time zone, since they are also stored and sent."""
    return diagnose(history, zone=timezone.get_default_timezone())


def evidence_of(history: Sequence[Observation]) -> Evidence:
    return Evidence.of([each.success for each in history], [each.origin for each in history])


def changes_in_force(
    snapshot_ids: Collection[int], fleeting: Collection[int] = ()
) -> dict[int, frozenset[CapabilityChange]]:
    """Return, by snapshot id, the losses and changes along the snapshot's line of parents that still hold.

    A capability that was new in a `fleeting` snapshot and gone in the next is not a loss. Otherwise, sessions that each
    list a name of their own would pile up losses.
    """
    if not snapshot_ids:
        return {}
    # A change before a host's oldest snapshot here applies to all of the host's samples, so it explains nothing.
    oldest = dict(Snapshot.objects.filter(pk__in=snapshot_ids).order_by("-id").values_list("host", "id"))
    span = Snapshot.objects.filter(host__in=oldest, pk__range=(min(snapshot_ids), max(snapshot_ids)))
    snapshots = [each for each in span.order_by("id") if each.pk >= oldest[each.host_id]]
    snapshots = [each for each in snapshots if each.parent_id]
    states = _states_around(snapshots)
    in_force: dict[int | None, dict[str, CapabilityChange]] = {}
    passing: dict[int | None, set[str]] = defaultdict(set)
    for snapshot in snapshots:
        inherited = in_force.get(snapshot.parent_id, {})
        in_force[snapshot.pk] = _after(snapshot, inherited, states)
        for key in passing[snapshot.parent_id].intersection(map(key_of, snapshot.change["removed"])):
            in_force[snapshot.pk].pop(key, None)
        if snapshot.pk in fleeting:
            passing[snapshot.pk] = {key for key in map(key_of, snapshot.change["added"]) if key not in inherited}
    return {pk: frozenset(in_force[pk].values()) for pk in snapshot_ids if pk in in_force}


States = dict[tuple[int | None, str], tuple[bool, bool]]  # (snapshot, capability) to (available, renewed).


def _states_around(snapshots: list[Snapshot]) -> States:
    keys = {key_of(label) for each in snapshots for labels in each.change.values() for label in labels}
    ids = {pk for each in snapshots for pk in (each.pk, each.parent_id)}
    items = Item.objects.of(ids)
    if len(keys) <= _MOST_SOUGHT:
        items = items.filter(key__in=keys)
    rows = items.values_list("listed_in", "key", "available", "renewed", "snapshot")
    return {(pk, key): (available, renewed and pk == first) for pk, key, available, renewed, first in rows}


def _after(snapshot: Snapshot, inherited: dict[str, CapabilityChange], states: States) -> dict[str, CapabilityChange]:
    """Return the changes in force after the snapshot, given the changes inherited from its parent."""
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


def samples_behind(domain: Domain, finding: Finding, until: datetime | None = None) -> str:
    """Return the URL of exactly the samples that a finding counts. `until` is the latest assessed sample's time."""
    first, last = (moment.isoformat() if moment else "" for moment in (finding.since, finding.until or until))
    query = {name: getattr(finding, name) for name in ("host", "model", "label", "has", "lacks", "missing")}
    query |= {"first": first, "last": last, "state": "counted", "dated": "1" if finding.dated_only else ""}
    return f"{domain.get_absolute_url()}?{urlencode({name: value for name, value in query.items() if value})}#samples"


def difference_behind(finding: Finding) -> str:
    if finding.change is None:
        return ""
    snapshot = Snapshot.objects.only("host").get(pk=finding.change.snapshot_id)
    return f"{reverse('difference', args=[snapshot.host_id])}?to={snapshot.pk}"

"""What one host cannot use, by its survey."""

from django.db.models import Count

from inventory.capabilities import Capability
from inventory.models import Host, Item, inventory_of
from inventory.surveys.in_force import HostState


def shortfalls(state: HostState) -> list[Capability]:
    """What it lists as unavailable, then what it lacks and its agent's other live hosts have, the commonest first."""
    listed = inventory_of(state.snapshot_id)
    others = Host.objects.live().filter(agent=state.host.agent_id).exclude(pk=state.host.pk)
    own_keys = Item.objects.filter(snapshot=state.snapshot_id).values("key")
    elsewhere = Item.objects.filter(snapshot__in=others.values("snapshot"), available=True).exclude(key__in=own_keys)
    spellings = elsewhere.values_list("key", "kind", "name").annotate(hosts=Count("id"))
    missing: dict[str, Capability] = {}
    for key, kind, name, _ in sorted(spellings, key=lambda row: (-row[3], row[1], row[2])):
        missing.setdefault(key, Capability(kind, name, available=False, detail="missing, but found on other hosts"))
    unavailable = sorted(each for each in listed.values() if not each.available)
    coverage = state.coverage
    return [*unavailable, *(each for each in missing.values() if coverage.covers(each.label))]

"""What one host lacks beside its peers."""

from django.db.models import Count

from inventory.capabilities import Capability
from inventory.models import Host, Item
from inventory.surveys.in_force import HostState


def found_only_elsewhere(state: HostState) -> list[Capability]:
    """What it looked for in vain and its agent's other live hosts list, the commonest first."""
    others = Host.objects.live().filter(agent=state.host.agent_id).exclude(pk=state.host.pk)
    own_keys = Item.objects.filter(snapshot=state.snapshot_id).values("key")
    items = Item.objects.filter(snapshot__in=others.values("snapshot"), available=True).exclude(key__in=own_keys)
    spellings = items.values_list("key", "kind", "name").annotate(hosts=Count("id"))
    found: dict[str, Capability] = {}
    for key, kind, name, _ in sorted(spellings, key=lambda row: (-row[3], row[1], row[2])):
        found.setdefault(key, Capability(kind, name))
    coverage = state.coverage
    return [each for each in found.values() if coverage.covers(each.label)]

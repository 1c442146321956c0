"""Can the agent do this here, and if not, what would it need?"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from inventory.agents import writing
from inventory.capabilities import capability_key
from inventory.gaps import automatic_gap, report_gap
from inventory.models import Gap, Host, Item
from inventory.schemas import Approach, Lack
from inventory.surveys import HostState
from selfmodel_common.text import shorten

MAX_OTHER_HOSTS = 10


def rank_approaches(state: HostState, approaches: Sequence[Sequence[str]]) -> list[Approach]:
    """Best first: fewest missing, then as given."""
    keys = {need: capability_key(need) for needs in approaches for need in needs}
    obstacles = _obstacles(state, set(keys.values()))
    elsewhere = _available_elsewhere(state.host, obstacles.keys())
    ranked = []
    for needs in approaches:
        lacking = {keys[need]: need for need in needs if keys[need] in obstacles}
        missing = [Lack(need=need, why=obstacles[key], available_on=elsewhere[key]) for key, need in lacking.items()]
        ranked.append(Approach(needs=list(needs), ready=not missing, missing=missing))
    return sorted(ranked, key=lambda approach: len(approach.missing))


def _obstacles(state: HostState, keys: set[str]) -> dict[str, str]:
    """Why each capability that cannot be used cannot."""
    listed = {item.key: item for item in Item.objects.filter(snapshot=state.snapshot_id, key__in=keys)}
    gaps = dict(state.host.gaps.open().filter(key__in=keys).values_list("key", "why"))
    obstacles = {}
    for key in keys:
        if key not in listed:
            obstacles[key] = "not listed"
        elif not listed[key].available:
            obstacles[key] = f"unavailable: {listed[key].detail}".removesuffix(": ")
        elif key in gaps:
            obstacles[key] = f"open gap: {gaps[key]}"
    return obstacles


def _available_elsewhere(host: Host, keys: Collection[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = defaultdict(list)
    if not keys:
        return names
    others = Host.objects.current().filter(agent=host.agent_id).exclude(pk=host.pk)
    blocked = set(Gap.objects.open().filter(host__in=others, key__in=keys).values_list("host", "key"))
    items = Item.objects.filter(snapshot__in=others.values("snapshot"), key__in=keys, available=True)
    for name, host_id, key in sorted(items.values_list("snapshot__host__name", "snapshot__host", "key")):
        if (host_id, key) not in blocked and len(names[key]) < MAX_OTHER_HOSTS:
            names[key].append(name)
    return names


def log_lacks(*, host: Host, lacks: Sequence[Lack], reporter: str) -> None:
    """Log a gap for each lack that has no open one."""

    def unlogged() -> list[Lack]:
        logged = set(host.gaps.open().values_list("key", flat=True))
        return [lack for lack in lacks if capability_key(lack.need) not in logged]

    if unlogged():  # Asked before the lock too, so that a repeated "no" stays a read.
        with writing(host.agent_id):
            for lack in unlogged():
                report = automatic_gap(host=host.name, need=lack.need, why=shorten(lack.why, 2000))
                report_gap(agent_id=host.agent_id, report=report, reporter=reporter)

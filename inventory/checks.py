"""Checking whether an agent can do something on a host, and what the agent lacks if not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from django.utils import timezone

from inventory.agents.locking import writing
from inventory.capabilities import NOT_LISTED, UNAVAILABLE, capability_key, qualified
from inventory.gaps.reporting import automatic_gap, report_gap
from inventory.models import SURVEY_LIFETIME, Gap, Host, Item
from inventory.schemas import Approach, Lack
from inventory.surveys.in_force import HostState, host_state
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import shorten

MAX_OTHER_HOSTS = 10
NOT_LOOKED_FOR = "not looked for"

Merits = Callable[[], Mapping[int, float]]  # Returns how well each host does, by host id. Zero is average.


def rank_approaches(state: HostState, approaches: Sequence[Sequence[str]], merits: Merits = dict) -> list[Approach]:
    """Return the approaches best first: those not ruled out, then by the fewest missing needs, then as given."""
    keys = {need: capability_key(need) for needs in approaches for need in needs}
    obstacles = _obstacles(state, {key: need for need, key in keys.items()})
    elsewhere = _available_elsewhere(state.host, obstacles.keys(), merits)
    installed = {gap.key for gap in state.gaps.filter(key__in=obstacles) if gap.installed_since}
    ranked = []
    for needs in approaches:
        lacking = {keys[need]: need for need in needs if keys[need] in obstacles}
        missing = [
            Lack(need=need, why=obstacles[key], available_on=elsewhere[key], installed=key in installed)
            for key, need in lacking.items()
        ]
        ranked.append(Approach(needs=list(needs), ready=not missing, missing=missing))
    return sorted(ranked, key=lambda approach: (is_ruled_out(approach), len(approach.missing)))


def is_ruled_out(approach: Approach) -> bool:
    return any(lack.why != NOT_LOOKED_FOR for lack in approach.missing)


def _obstacles(state: HostState, needs: Mapping[str, str]) -> dict[str, str]:
    """Return why each need is not known to be usable. `needs` and the result are both keyed by capability key."""
    listed = {item.key: item for item in Item.objects.of([state.snapshot_id]).filter(key__in=needs)}
    gaps = {gap.key: gap for gap in state.gaps.first_hand().filter(key__in=needs)}
    coverage, obstacles = state.coverage, {}
    for key, need in needs.items():
        if key in listed and not listed[key].available:
            obstacles[key] = f"{UNAVAILABLE}: {listed[key].detail}".removesuffix(": ")
        elif key not in listed and coverage.covers(qualified(need)):
            obstacles[key] = NOT_LISTED
        elif key in gaps:
            obstacles[key] = f"open gap: {gaps[key].reason}"
        elif key not in listed:
            obstacles[key] = NOT_LOOKED_FOR
    return obstacles


def _available_elsewhere(host: Host, keys: Collection[str], merits: Merits) -> dict[str, list[str]]:
    """Return the names of other hosts that have each capability: recently seen hosts first, then by merit."""
    names: dict[str, list[str]] = defaultdict(list)
    if not keys:
        return names
    others = Host.objects.current().filter(agent=host.agent_id).exclude(pk=host.pk)
    blocked = set(Gap.objects.standing().filter(host__in=others, key__in=keys).values_list("host", "key"))
    items = Item.objects.of(others.values("snapshot")).filter(key__in=keys, available=True)
    rows = list(items.values_list("host__name", "host", "key", "host__last_seen"))
    merit = merits() if len({row[1] for row in rows}) > 1 else {}
    alive_since = timezone.now() - SURVEY_LIFETIME
    rows.sort(key=lambda row: (row[3] < alive_since, -merit.get(row[1], 0), row[0]))
    for name, host_id, key, _ in rows:
        if (host_id, key) not in blocked and len(names[key]) < MAX_OTHER_HOSTS:
            names[key].append(name)
    return names


def log_lacks(*, host: Host, lacks: Sequence[Lack], reporter: str, session_id: str = "") -> None:
    """Log a gap for each lack that is certain and has no open gap yet."""
    lacking = [masked(lack.need, 255) for lack in lacks if lack.why != NOT_LOOKED_FOR]
    needs = {capability_key(need): need for need in lacking}

    def unlogged() -> dict[str, str]:
        logged = set(host.gaps.open().values_list("key", flat=True))
        return {key: need for key, need in needs.items() if key not in logged}

    if unlogged():  # Checking before the lock too means that a repeated "no" only reads.
        with writing(host.agent_id):
            # Check again, since a survey may have arrived after the answer was given.
            for key, why in _obstacles(host_state(host, session_id), unlogged()).items():
                if why != NOT_LOOKED_FOR:
                    report = automatic_gap(host=host.name, need=needs[key], why=shorten(why, 2000))
                    report_gap(agent_id=host.agent_id, report=report, reporter=reporter)

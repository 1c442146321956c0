"""The runs that outcomes name, and the order in which a run is stored."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime

from reliability.models import Run
from reliability.schemas import Outcome
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.storing import insert_instances

_by_key = CompiledQuery(
    lambda: Run.objects.filter(agent=Param("agent_id"), key__in=Param("keys")).values_list("key", "id")
)


def runs_named(agent_id: int, times: Mapping[str, datetime]) -> dict[str, int]:
    """The id of the run for each name, created with the given time if it is new."""
    ids: dict[str, int] = {key: pk for key, pk in _by_key(agent_id=agent_id, keys=set(map(key_of, times)))}  # noqa: C416
    new: dict[str, Run] = {}
    for name, at in times.items():
        if (key := key_of(name)) not in ids:
            new.setdefault(key, Run(agent_id=agent_id, name=name, key=key, at=at))
    insert_instances(list(new.values()))
    ids |= {key: run.pk for key, run in new.items()}
    return {name: ids[key_of(name)] for name in times}


def place_in_run(nth: int, of: int) -> float:
    """Where the n-th of a domain's failures, or of its successes, goes: from 0 to 1.

    A run's order means nothing. With both kinds spread evenly, the score lands near the run's rate.
    """
    return (nth - 0.5) / of


def spread_runs(outcomes: Sequence[tuple[Hashable, Outcome]]) -> list[int]:
    """The order in which to store a batch: as sent, but with each run's undated outcomes spread over their places.

    Each comes after its sender, since two senders' runs may have one name.
    """
    runs: dict[Hashable, dict[tuple[str, bool], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (sender, outcome) in enumerate(outcomes):
        if outcome.run and not outcome.occurred_at and not outcome.voided:
            runs[sender, key_of(outcome.run)][key_of(outcome.domain), outcome.success].append(index)
    order = list(range(len(outcomes)))
    for kinds in runs.values():
        places = {index: place_in_run(n, len(alike)) for alike in kinds.values() for n, index in enumerate(alike, 1)}
        for slot, index in zip(sorted(places), sorted(places, key=places.__getitem__), strict=True):
            order[slot] = index
    return order

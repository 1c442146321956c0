"""The runs that outcomes name, and the order in which a run's outcomes are stored."""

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
    """Return the run id for each name. A run that is new is created with the given time."""
    ids: dict[str, int] = {key: pk for key, pk in _by_key(agent_id=agent_id, keys=set(map(key_of, times)))}  # noqa: C416
    new: dict[str, Run] = {}
    for name, at in times.items():
        if (key := key_of(name)) not in ids:
            new.setdefault(key, Run(agent_id=agent_id, name=name, key=key, at=at))
    insert_instances(list(new.values()))
    ids |= {key: run.pk for key, run in new.items()}
    return {name: ids[key_of(name)] for name in times}


def place_in_run(nth: int, of: int) -> float:
    """Return the place in a run, from 0 to 1, of the n-th of a domain's failures or of its successes.

    The order within a run means nothing. Spreading both results evenly makes the score land near the run's rate.
    """
    return (nth - 0.5) / of


def spread_runs(outcomes: Sequence[tuple[Hashable, Outcome]]) -> list[int]:
    """Return the indexes of a batch in storing order: as sent, but with each run's undated outcomes spread evenly.

    Each outcome is paired with its sender, because two senders may give their runs the same name.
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

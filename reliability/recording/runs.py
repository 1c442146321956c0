"""The runs that outcomes name, what a change does to a run, and the order in which a run's outcomes are stored."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import datetime

from reliability.models import Run
from reliability.schemas import ImportedOutcome, Outcome
from selfmodel_common.names import key_of
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.storing import insert_instances

_by_key = CompiledQuery(
    lambda: Run.objects.filter(agent=Param("agent_id"), key__in=Param("keys")).values_list("key", "id", "standing")
)


def runs_named(agent_id: int, times: Mapping[str, datetime]) -> dict[str, int]:
    """Return the id of each run that is to get results. A run that is new is created with the given time."""
    rows = list(_by_key(agent_id=agent_id, keys=set(map(key_of, times))))
    ids: dict[str, int] = {key: pk for key, pk, _ in rows}
    if judged := [pk for _, pk, standing in rows if standing]:
        judge_again(judged)
    new: dict[str, Run] = {}
    for name, at in times.items():
        if (key := key_of(name)) not in ids:
            new.setdefault(key, Run(agent_id=agent_id, name=name, key=key, at=at))
    insert_instances(list(new.values()))
    ids |= {key: run.pk for key, run in new.items()}
    return {name: ids[key_of(name)] for name in times}


def judge_again(run_ids: Collection[int], **columns: object) -> None:
    """Mark the runs for judging, with the later bad runs, which may be bad only beside them. Call inside `writing`."""
    runs = Run.objects.filter(pk__in=run_ids)
    if first := runs.order_by("at").first():
        Run.objects.filter(agent=first.agent_id, at__gte=first.at, standing=Run.Standing.BAD).update(standing="")
        runs.update(standing="", **columns)


def place_in_run(nth: int, of: int) -> float:
    """Return the place in a run, from 0 to 1, of the n-th of a domain's failures or of its successes.

    The order within a run means nothing. Spreading both results evenly makes the score land near the run's rate.
    """
    return (nth - 0.5) / of


def spread_runs(outcomes: Sequence[tuple[Hashable, Outcome]]) -> list[int]:
    """Return the indexes of a batch in storing order: as sent, but with a run's outcomes of one time spread evenly.

    Each outcome is paired with its sender, because two senders may give their runs the same name.
    """
    runs: dict[Hashable, dict[tuple[str, bool], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (sender, outcome) in enumerate(outcomes):
        # An import has spread its whole file already.
        if outcome.run and not outcome.voided and not isinstance(outcome, ImportedOutcome):
            kinds = runs[sender, key_of(outcome.run), outcome.occurred_at]
            kinds[key_of(outcome.domain), outcome.success].append(index)
    order = list(range(len(outcomes)))
    for kinds in runs.values():
        places = {
            index: (place_in_run(n, len(alike)), success)
            for (_, success), alike in kinds.items()
            for n, index in enumerate(alike, 1)
        }
        for slot, index in zip(sorted(places), sorted(places, key=places.__getitem__), strict=True):
            order[slot] = index
    return order

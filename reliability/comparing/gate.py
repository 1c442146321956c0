"""The release gate, which answers whether a run is good enough to release."""

from collections.abc import Sequence
from typing import NamedTuple

from reliability.comparing.changes import Change, Comparison
from reliability.comparing.judging import Answer, Judgement, Ruling, worst_first, worst_of
from reliability.comparing.levels import Levels
from reliability.comparing.runs import Rate, Task, get_run, tasks_of
from reliability.domains.lookup import get_domain
from reliability.models import Domain, Import, Run
from selfmodel_common.errors import NotFound

_TASKS_LISTED = 100


class Gate(NamedTuple):
    answer: Answer
    lines: list[str]
    rate: Rate = Rate()
    comparison: Comparison | None = None
    missing: Sequence[Task] = ()
    faults: Sequence[str] = ()


def gate(*, agent_id: int, run: str, against: str = "", min_rate: float | None = None, domain: str = "") -> Gate:
    """Return the gate's answer for a run. With neither `against` nor `min_rate`, hold it to the good runs before it."""
    try:
        within = get_domain(agent_id, domain) if domain else None
        this, other = get_run(agent_id, run), get_run(agent_id, against) if against else None
    except NotFound as refusal:
        return Gate("cannot tell", [refusal.message])
    if this == other:
        return Gate("cannot tell", ["A run cannot be compared with itself."])
    if _is_being_imported([this, other or this]):
        return Gate("cannot tell", ["An import is still changing these runs. Ask again when it has ended."])
    return _answer(judge(this, other, within), min_rate, is_named=bool(other))


def judge(run: Run, against: Run | None, domain: Domain | None = None) -> Judgement:
    if against:
        return Judgement(run, tasks_of(run, domain), {against: tasks_of(against, domain)})
    return Levels(run.agent_id, domain).judgement_of(run)


def _is_being_imported(runs: list[Run]) -> bool:
    under_way = Import.objects.filter(state__in=Import.WRITING, agent=runs[0].agent_id)
    ids = {run.pk for run in runs}
    return any(ids.intersection(job.run_ids) or job.samples.filter(run__in=runs).exists() for job in under_way)


def _answer(judgement: Judgement, min_rate: float | None, *, is_named: bool) -> Gate:
    run, rate = judgement.run, judgement.rate
    voided = f", and {rate.voided:,} voided" if rate.voided else ""
    headline = f"“{run.name}” passed {rate.successes:,} of {rate.samples:,} ({rate.percent}){voided}."
    comparison = judgement.shown if is_named or min_rate is None else None
    if is_named:
        rulings = judgement.by_name
    else:
        rulings = judgement.by_default if min_rate is None else list(judgement.on_evidence)
    details = _listed("Missing", list(map(str, judgement.missing)))
    if min_rate is not None and rate.samples:
        is_under = rate.share < min_rate
        why = f"Its rate is {'' if is_under else 'not '}under {100 * min_rate:g}%."
        rulings.insert(0, Ruling("fails" if is_under else "passes", why))
        if is_under and not comparison:
            details += _listed("Failed", [f"{task}" for task in judgement.tasks.values() if task.rate.failures])
    if comparison:
        details += [*_listed("Broke", _changes(comparison.broken)), *_listed("Got better", _changes(comparison.fixed))]
    lines = [headline, *(ruling.why for ruling in worst_first(rulings)), *details]
    return Gate(worst_of(rulings), lines, rate, comparison, judgement.missing, [each["text"] for each in run.faults])


def _changes(changes: list[Change]) -> list[str]:
    return [f"{each.task} ({each.before.in_words}, now {each.task.rate.in_words})" for each in changes]


def _listed(heading: str, tasks: list[str]) -> list[str]:
    more = [f"and {len(tasks) - _TASKS_LISTED:,} more"] if len(tasks) > _TASKS_LISTED else []
    return [f"{heading}:", *(f"  {each}" for each in (*tasks[:_TASKS_LISTED], *more))] if tasks else []

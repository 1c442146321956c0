"""The release gate, which answers whether a run is good enough to release."""

from typing import Literal, NamedTuple

from reliability.comparing.runs import (
    FEWEST_TO_TELL,
    LEVEL,
    Change,
    Comparison,
    Rate,
    get_run,
    run_before,
    tasks_of,
    total_of,
)
from reliability.domains.lookup import get_domain
from reliability.models import Domain, Import, Run
from selfmodel_common.errors import NotFound
from selfmodel_common.shared.text import counted

Answer = Literal["passes", "fails", "cannot tell"]

_TASKS_LISTED = 100


class Ruling(NamedTuple):
    answer: Answer
    why: str


class Gate(NamedTuple):
    answer: Answer
    lines: list[str]
    rate: Rate = Rate()
    comparison: Comparison | None = None


def gate(*, agent_id: int, run: str, against: str = "", min_rate: float | None = None, domain: str = "") -> Gate:
    """Return the gate's answer for a run. With neither `against` nor `min_rate`, compare with the previous run."""
    try:
        within = get_domain(agent_id, domain) if domain else None
        this = get_run(agent_id, run)
        other = get_run(agent_id, against) if against else run_before(this, within) if min_rate is None else None
    except NotFound as refusal:
        return Gate("cannot tell", [refusal.message])
    if obstacle := _obstacle(this, other, min_rate):
        return Gate("cannot tell", [obstacle])
    return _judged(this, other, min_rate, within)


def _obstacle(run: Run, other: Run | None, min_rate: float | None) -> str:
    """Return why the gate cannot tell, or an empty string if the run can be judged."""
    if other is None and min_rate is None:
        return "There is no earlier run to compare with, and no least rate was given."
    if run == other:
        return "A run cannot be compared with itself."
    under_way = Import.objects.filter(state__in=[Import.State.STORING, Import.State.UNDOING], agent=run.agent_id)
    if any(job.samples.filter(run__in=[run, other or run]).exists() for job in under_way):
        return "An import is still changing these runs. Ask again when it has ended."
    return ""


def _judged(run: Run, other: Run | None, min_rate: float | None, domain: Domain | None) -> Gate:
    tasks = tasks_of(run, domain)
    rate = total_of(tasks.values())
    voided = f", and {rate.voided:,} voided" if rate.voided else ""
    lines = [f"“{run.name}” passed {rate.successes:,} of {rate.samples:,} ({rate.percent}){voided}."]
    rulings, details, comparison = [], [], None
    if rate.voided > rate.samples or not rate.samples:
        rulings.append(Ruling("cannot tell", "Too few of its samples count."))
    if min_rate is not None and rate.samples:
        is_under = rate.share < min_rate
        rulings.append(
            Ruling("fails" if is_under else "passes", f"That is {'' if is_under else 'not '}under {100 * min_rate:g}%.")
        )
        if is_under and not other:
            details = _listed("Failed", [f"{task}" for task in tasks.values() if task.rate.failures])
    if other:
        comparison = Comparison.of(tasks, tasks_of(other, domain))
        rulings.append(ruling_on(comparison, other))
        details = [*_listed("Broke", _changes(comparison.broken)), *_listed("Got better", _changes(comparison.fixed))]
    answer = min((ruling.answer for ruling in rulings), key=["fails", "cannot tell", "passes"].index)
    return Gate(answer, [*lines, *(ruling.why for ruling in rulings), *details], rate, comparison)


def ruling_on(comparison: Comparison, other: Run) -> Ruling:
    broken, fixed, shared = len(comparison.broken), len(comparison.fixed), comparison.shared
    if not shared:
        return Ruling("cannot tell", f"It shares no task with “{other.name}”.")
    facts = f"Of {counted(shared, 'task')} shared with “{other.name}”, {broken:,} broke and {fixed:,} got better."
    if comparison.absent:
        facts += f" That run has {counted(comparison.absent, 'task')} with no result in this one."
    test = f"p = {comparison.chance:.2g}, where the level is {LEVEL:g}"
    if comparison.is_worse:
        return Ruling("fails", f"{facts} That is worse by more than chance ({test}).")
    if comparison.absent > shared:
        return Ruling("cannot tell", f"{facts} That is most of them.")
    if shared < FEWEST_TO_TELL and broken > fixed:
        return Ruling("cannot tell", f"{facts} It takes {FEWEST_TO_TELL} shared tasks to tell that from chance.")
    return Ruling("passes", f"{facts} Chance can explain that ({test})." if broken > fixed else facts)


def _changes(changes: list[Change]) -> list[str]:
    return [f"{task} ({before.in_words}, now {task.rate.in_words})" for task, before in changes]


def _listed(heading: str, tasks: list[str]) -> list[str]:
    more = [f"and {len(tasks) - _TASKS_LISTED:,} more"] if len(tasks) > _TASKS_LISTED else []
    return [f"{heading}:", *(f"  {each}" for each in (*tasks[:_TASKS_LISTED], *more))] if tasks else []

"""What a success costs each rival in money, tokens or time, on the work that they all did."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from reliability.comparing.lead import Attempt, shared_tasks, t_value, work_of
from reliability.scoring.usage import Measure

_FEWEST_UNITS = 4  # Of tasks and of sessions, as for a lead.


class _Part(NamedTuple):
    """An attempt's part in its rival's totals. One with no figure costs what its like do, and not nothing."""

    attempt: Attempt
    weight: float
    amount: float
    is_measured: bool


@dataclass(frozen=True)
class Spending:
    parts: list[_Part]

    @cached_property
    def amount(self) -> float:
        return sum(part.weight * part.amount for part in self.parts)

    @cached_property
    def successes(self) -> float:
        return sum(part.weight * part.attempt.success for part in self.parts)

    @property
    def per_success(self) -> float | None:
        return round(self.amount / self.successes, 12) if self.successes else None

    @property
    def rate(self) -> float:
        return self.successes / sum(part.weight for part in self.parts)


def spending_of(attempts: Mapping[str, Sequence[Attempt]], measure: Measure) -> dict[str, Spending]:
    """Return each rival's spending on like work. A rival is left out if it has no figures, or none for such work.

    The rivals' order decides which work that is, where no domain has figures from them all.
    """
    measured = {name: [each for each in own if getattr(each, measure) is not None] for name, own in attempts.items()}
    work = {name: work_of(own) for name, own in measured.items() if own}
    names, domains = _sharing({name: set(own) for name, own in work.items()})
    whole, tasks = [work_of(attempts[name]) for name in names], {}
    for domain in domains:
        shared = shared_tasks([own[domain] for own in whole])
        tasks[domain] = {task for task in shared if all(task in work[name][domain] for name in names)}
        if shared and not tasks[domain]:  # Their figures are for different tasks.
            del tasks[domain]
    if not tasks:
        return {}
    cells = {name: _cells(attempts[name], tasks) for name in names}
    fewest = {cell: min(len(own[cell]) for own in cells.values()) for cell in cells[names[0]]}
    return {name: Spending(list(_parts(own, fewest, measure))) for name, own in cells.items()}


def _sharing(domains: Mapping[str, set[str]]) -> tuple[list[str], set[str]]:
    """Return the rivals that can be set side by side, and their common domains. A late one may not halve those."""
    names, common = list[str](), set[str]()
    for name, own in domains.items():
        narrower = common & own if names else own
        if narrower and (len(names) < 2 or 2 * len(narrower) >= len(common)):
            names, common = [*names, name], narrower
    return names, common


def _cells(attempts: Sequence[Attempt], tasks: Mapping[str, set[str]]) -> dict[tuple[str, str], list[Attempt]]:
    """Group the attempts by shared task, or by domain where no tasks are shared."""
    cells = defaultdict(list)
    for each in attempts:
        if (shared := tasks.get(each.domain)) is not None and (not shared or each.task in shared):
            cells[each.domain, each.task if shared else ""].append(each)
    return cells


def _parts(
    cells: Mapping[tuple[str, str], list[Attempt]], fewest: Mapping[tuple[str, str], int], measure: Measure
) -> Iterator[_Part]:
    for (domain, task), attempts in cells.items():
        amounts = [getattr(each, measure) for each in attempts]
        usual = fmean(known := [each for each in amounts if each is not None])
        # A task's retries are part of its price. A domain's size is not, so all rivals get the same mix of domains.
        weight = 1 if task else fewest[domain, task] / len(attempts)
        for attempt, amount in zip(attempts, amounts, strict=True):
            # A figure stands for the absent ones too, and so does its error. This leaves the total as it is.
            error = 0 if amount is None else (amount - usual) * len(amounts) / len(known)
            yield _Part(attempt, weight, usual + error, amount is not None)


def differs(ours: Spending, theirs: Spending) -> bool:
    """Return whether the two amounts per success differ by more than chance, by the 95% interval of their ratio."""
    if ours.per_success is None or theirs.per_success is None or ours.per_success == theirs.per_success:
        return False
    if not (ours.per_success and theirs.per_success):  # One of them is free, which has no ratio.
        return all(sum(part.is_measured for part in side.parts) >= _FEWEST_UNITS for side in (ours, theirs))
    return abs(math.log(ours.per_success / theirs.per_success)) > max(
        _margin(ours, theirs, by) for by in ("task", "session")
    )


def _margin(ours: Spending, theirs: Spending, by: str) -> float:
    """Return half the interval of the ratio's logarithm, by the delta method, with each task or session as one unit."""
    pulls: dict[Hashable, float] = defaultdict(float)
    sizes = []
    for sign, side in ((1, ours), (-1, theirs)):
        units: dict[Hashable, float] = defaultdict(float)
        for place, (attempt, weight, amount, is_measured) in enumerate(side.parts):
            unit = getattr(attempt, by) or (sign, place)
            pulls[unit] += sign * weight * (amount / side.amount - attempt.success / side.successes)
            units[unit] += weight * is_measured
        sizes.append(sum(units.values()) ** 2 / sum(size**2 for size in units.values()))
    if (fewest := min(sizes)) < _FEWEST_UNITS - 1e-9:
        return math.inf
    # Where every attempt has succeeded, the next may still fail.
    variance = max(sum(pull**2 for pull in pulls.values()), ours.successes**-2 + theirs.successes**-2)
    return t_value(fewest - 1) * math.sqrt(variance * fewest / (fewest - 1))

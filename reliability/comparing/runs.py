"""A run's success rate, and whether it is worse than another run, task by task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from reliability.models import Domain, Run, Sample
from selfmodel_common.errors import NotFound
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import fold

# The chance that a run of an unchanged system fails the gate. At 5%, real benchmark runs failed it by luck.
LEVEL = 0.01
# With fewer shared tasks than this, chance could explain even all of them breaking.
FEWEST_TO_TELL = math.ceil(-math.log2(LEVEL))

_STEPS = 20  # A change in a task's rate is weighed in twentieths.
_MOST_COUNTED_EXACTLY = 300

_COUNTS = {
    "counted": Count("id", filter=Q(voided=False)),
    "passed": Count("id", filter=Q(voided=False, success=True)),
    "left_out": Count("id", filter=Q(voided=True)),
}


def chance_of_so_much_worse(changes: Sequence[float]) -> float:
    """Return the one-sided p-value, given the change in each task's success rate.

    If nothing differs between the runs, each change was as likely to go the other way. So the task is the unit, however
    many tries it has. With one try each, this is McNemar's exact test.
    """
    weights = [math.copysign(max(1, round(abs(each) * _STEPS)), each) for each in changes if each]
    if not weights:
        return 1.0
    if len(weights) > _MOST_COUNTED_EXACTLY:
        z = (sum(weights) + min(map(abs, weights))) / math.hypot(*weights)
        return math.erfc(-z / math.sqrt(2)) / 2
    chances = {0.0: 1.0}
    for weight in weights:
        after: dict[float, float] = defaultdict(float)
        for total, chance in chances.items():
            after[total + weight] += chance / 2
            after[total - weight] += chance / 2
        chances = after
    observed = sum(weights)
    return min(1.0, sum(chance for total, chance in chances.items() if total <= observed))


class Rate(NamedTuple):
    samples: int = 0
    successes: int = 0
    voided: int = 0

    @property
    def share(self) -> float:
        return self.successes / self.samples if self.samples else 0.0

    @property
    def failures(self) -> int:
        return self.samples - self.successes

    @property
    def percent(self) -> str:
        """Return the rate as text, rounded down so that a run with a failure never reads 100%."""
        return f"{1000 * self.successes // self.samples / 10:g}%" if self.samples else "no rate"

    @property
    def in_words(self) -> str:
        if self.samples == 1:
            return "passed" if self.successes else "failed"
        return f"{self.successes:,} of {self.samples:,} passed"

    def plus(self, other: "Rate") -> "Rate":
        return Rate(*map(sum, zip(self, other, strict=True)))


class Task(NamedTuple):
    """A task's results in one run. Samples that name no task count as one task, which stands for their domain."""

    domain: Domain
    name: str
    rate: Rate

    def __str__(self) -> str:
        return f"{self.domain.name}: {self.name}" if self.name else self.domain.name


class Change(NamedTuple):
    task: Task
    before: Rate

    @property
    def size(self) -> float:
        return self.task.rate.share - self.before.share


def get_run(agent_id: int, name: str) -> Run:
    if run := Run.objects.filter(agent=agent_id, key=key_of(name)).first():
        return run
    raise NotFound(f"No run is named “{name}”.", field="run")


def rates_of(runs: Iterable[Run]) -> dict[int, Rate]:
    rows = Sample.objects.filter(run__in=list(runs)).values_list("run").annotate(**_COUNTS)
    return defaultdict(Rate, {run_id: Rate(*counts) for run_id, *counts in rows})


def earlier_runs(run: Run) -> QuerySet[Run]:
    """Return the agent's runs before this run, the latest first."""
    return Run.objects.filter(Q(at__lt=run.at) | Q(at=run.at, pk__lt=run.pk), agent=run.agent_id).order_by("-at", "-id")


def run_before(run: Run, domain: Domain | None = None) -> Run | None:
    """Return the latest earlier run that shares a domain with this run."""
    domains = {domain.pk} if domain else set(run.samples.values_list("domain", flat=True).distinct())
    return earlier_runs(run).filter(Exists(Sample.objects.filter(run=OuterRef("pk"), domain__in=domains))).first()


def tasks_of(run: Run, domain: Domain | None = None) -> dict[tuple[int, str], Task]:
    samples = run.samples.filter(domain=domain) if domain else run.samples.all()
    rows = list(samples.values_list("domain", "task").annotate(**_COUNTS))
    domains = Domain.objects.in_bulk({row[0] for row in rows})
    tasks: dict[tuple[int, str], Task] = {}
    for domain_id, name, *counts in sorted(rows):
        task = tasks.get((domain_id, fold(name))) or Task(domains[domain_id], name, Rate())
        tasks[domain_id, fold(name)] = task._replace(rate=task.rate.plus(Rate(*counts)))
    return tasks


def total_of(tasks: Iterable[Task]) -> Rate:
    return reduce(Rate.plus, (task.rate for task in tasks), Rate())


def domains_of(tasks: Iterable[Task]) -> list[tuple[Domain, Rate]]:
    """Return each domain with the total rate of its tasks, the worst first."""
    rates: dict[Domain, Rate] = defaultdict(Rate)
    for task in tasks:
        rates[task.domain] = rates[task.domain].plus(task.rate)
    return sorted(rates.items(), key=lambda each: each[1].share)


@dataclass(frozen=True)
class Comparison:
    shared: int
    broken: list[Change]
    fixed: list[Change]
    absent: int  # Tasks that counted in the other run, and do not in this one.

    @classmethod
    def of(cls, tasks: dict[tuple[int, str], Task], others: dict[tuple[int, str], Task]) -> "Comparison":
        before = {key: task.rate for key, task in others.items() if task.rate.samples}
        changes = [Change(task, before[key]) for key, task in tasks.items() if task.rate.samples and key in before]
        changes.sort(key=lambda change: (-abs(change.size), str(change.task)))
        broken, fixed = [each for each in changes if each.size < 0], [each for each in changes if each.size > 0]
        return cls(len(changes), broken, fixed, len(before) - len(changes))

    @cached_property
    def chance(self) -> float:
        return chance_of_so_much_worse([change.size for change in (*self.broken, *self.fixed)])

    @property
    def is_worse(self) -> bool:
        return self.chance <= LEVEL

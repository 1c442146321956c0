"""A run's results, in all and task by task."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from django.db.models import Count, Q

from reliability.models import Domain, Run, Sample, task_key
from selfmodel_common.errors import NotFound
from selfmodel_common.names import key_of

_COUNTS = {
    "counted": Count("id", filter=Q(voided=False)),
    "passed": Count("id", filter=Q(voided=False, success=True)),
    "left_out": Count("id", filter=Q(voided=True, replaced=None)),
}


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

    @property
    def is_test(self) -> bool:
        """Return whether it is named as a test report names its tests."""
        return "::" in self.name

    @property
    def short_name(self) -> str:
        """Return the name without its domain, which a test's id begins with."""
        return self.name.removeprefix(f"{self.domain.name}::")

    def __str__(self) -> str:
        return f"{self.domain.name}: {self.short_name}" if self.name else self.domain.name


Tasks = dict[tuple[int, str], Task]


def get_run(agent_id: int, name: str) -> Run:
    if run := Run.objects.filter(agent=agent_id, key=key_of(name)).first():
        return run
    raise NotFound(f"No run is named “{name}”.", field="run")


def rates_of(runs: Iterable[Run]) -> dict[int, Rate]:
    rows = Sample.objects.filter(run__in=list(runs)).values_list("run").annotate(**_COUNTS)
    return defaultdict(Rate, {run_id: Rate(*counts) for run_id, *counts in rows})


def tasks_of(run: Run, domain: Domain | None = None) -> Tasks:
    samples = run.samples.filter(domain=domain) if domain else run.samples.all()
    rows = list(samples.values_list("domain", "task").annotate(**_COUNTS))
    rows = [row for row in rows if any(row[2:])]  # A task may have only replaced samples.
    domains = Domain.objects.in_bulk({row[0] for row in rows})
    tasks: Tasks = {}
    for domain_id, name, *counts in sorted(rows):
        key, rate = (domain_id, task_key(name)), Rate(*counts)
        known = tasks.get(key)
        tasks[key] = known._replace(rate=known.rate.plus(rate)) if known else Task(domains[domain_id], name, rate)
    return tasks


def total_of(tasks: Iterable[Task]) -> Rate:
    return reduce(Rate.plus, (task.rate for task in tasks), Rate())


def domains_of(tasks: Iterable[Task]) -> list[tuple[Domain, Rate]]:
    """Return each domain with the total rate of its tasks, the worst first."""
    rates: dict[Domain, Rate] = defaultdict(Rate)
    for task in tasks:
        rates[task.domain] = rates[task.domain].plus(task.rate)
    return sorted(rates.items(), key=lambda each: each[1].share)

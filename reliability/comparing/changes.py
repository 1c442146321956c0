"""What has changed between a run and earlier ones, task by task, and whether chance can explain it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from statistics import fmean, pvariance
from typing import NamedTuple

from reliability.comparing.runs import Rate, Task, Tasks

# The chance that a run of an unchanged system fails the gate. At 5%, real benchmark runs failed it by luck.
LEVEL = 0.01
# With fewer shared tasks than this, chance could explain even all of them breaking between two runs.
FEWEST_TO_TELL = math.ceil(-math.log2(LEVEL))

_CLEARLY_BETTER = 0.001  # This is stricter, since a lucky run that raised the level would fail the runs after it.
_STEPS = 20  # A change in a task's rate is weighed in twentieths.
_MOST_COUNTED_EXACTLY = 300


def chance_of_so_much_worse(changes: Iterable[Sequence[float]]) -> float:
    """Return the one-sided p-value, given how far each task's rate has moved from its rate in each earlier run.

    If nothing differs between the runs, any of a task's rates was as likely to be the latest. So the task is the unit,
    however many tries it has. With one earlier run and one try each, this is McNemar's exact test.
    """
    tasks = [[0, *map(_weight, own)] for own in changes if any(own)]
    if not tasks:
        return 1.0
    if len(tasks) > _MOST_COUNTED_EXACTLY:
        half_step = math.gcd(*(weight for weights in tasks for weight in weights)) / 2
        z = (sum(map(fmean, tasks)) + half_step) / math.sqrt(sum(pvariance(map(float, weights)) for weights in tasks))
        return math.erfc(-z / math.sqrt(2)) / 2
    chances = {0: 1.0}
    for weights in tasks:
        after: dict[int, float] = defaultdict(float)
        for weight, count in Counter(weights).items():
            for total, chance in chances.items():
                after[total + weight] += chance * count / len(weights)
        chances = after
    return min(1.0, sum(chance for total, chance in chances.items() if total >= 0))


def _weight(change: float) -> int:
    return int(math.copysign(max(1, round(abs(change) * _STEPS)), change)) if change else 0


class Change(NamedTuple):
    task: Task
    earlier: list[Rate]  # Its rate in each earlier run that counted it.

    @property
    def before(self) -> Rate:
        return reduce(Rate.plus, self.earlier)

    @property
    def moves(self) -> list[float]:
        return [self.task.rate.share - rate.share for rate in self.earlier]

    @property
    def size(self) -> float:
        return round(fmean(self.moves), 9)


@dataclass(frozen=True)
class Comparison:
    shared: int
    changes: list[Change]  # The largest first.
    absent: int  # Tasks that counted in the last of the earlier runs, and do not in this one.

    @classmethod
    def of(cls, tasks: Tasks, earlier: Sequence[Tasks]) -> "Comparison":
        shared, changes = 0, []
        for key, task in tasks.items():
            rates = [known.rate for others in earlier if (known := others.get(key)) and known.rate.samples]
            if rates and task.rate.samples:
                shared += 1
                if any(rate.share != task.rate.share for rate in set(rates)):
                    changes.append(Change(task, rates))
        changes.sort(key=lambda change: (-abs(change.size), str(change.task)))
        return cls(shared, changes, len(counted_keys(earlier[-1]) - counted_keys(tasks)))

    @cached_property
    def broken(self) -> list[Change]:
        return [change for change in self.changes if change.size < 0]

    @cached_property
    def fixed(self) -> list[Change]:
        return [change for change in self.changes if change.size > 0]

    @cached_property
    def chance(self) -> float:
        return chance_of_so_much_worse(change.moves for change in self.changes)

    @property
    def is_worse(self) -> bool:
        return self.chance <= LEVEL

    @property
    def is_clearly_better(self) -> bool:
        backwards = ([-move for move in change.moves] for change in self.changes)
        return self.chance > 0.5 and chance_of_so_much_worse(backwards) <= _CLEARLY_BETTER


def counted_keys(tasks: Tasks) -> set[tuple[int, str]]:
    return {key for key, task in tasks.items() if task.rate.samples}


def _only_in(tasks: Tasks, others: Tasks) -> list[Task]:
    """Samples that name no task stand for their domain, so they are there if a test of that domain is."""
    domains = {task.domain for task in others.values() if task.is_test}
    return [task for key, task in tasks.items() if key not in others and (task.name or task.domain not in domains)]


def missing_from(tasks: Tasks, earlier: Tasks) -> list[Task]:
    """Return the earlier run's tasks that this run lacks, unless its new tasks may be those under other names."""
    lost = [task for task in _only_in(earlier, tasks) if task.rate.samples]
    gained = _only_in(tasks, earlier)
    if len(lost) > len(gained):
        return lost
    # New tests elsewhere must not hide a whole module that no longer runs.
    domains, moved = {task.domain for task in tasks.values()}, set(map(_own_name, gained))
    domains |= {task.domain for task in lost if _own_name(task) in moved}
    return [task for task in lost if task.domain not in domains]


def failing_additions(tasks: Tasks, earlier: Sequence[Tasks]) -> list[Task]:
    """Return the tests that came after the first run and have never passed, if they are too many for chance.

    No comparison task by task sees these. So each new test is set beside an even spread of the first run's tasks. An
    eval's new tasks are left out, since they are meant to be hard.
    """
    first = earlier[0]
    added = {key: task for key, task in tasks.items() if key not in first and task.rate.samples and task.is_test}
    failing = [
        task
        for key, task in added.items()
        if not any(key in others and others[key].rate.successes for others in (tasks, *earlier))
    ]
    shares = sorted(task.rate.share for task in first.values() if task.rate.samples)
    if len(failing) < FEWEST_TO_TELL or not shares:
        return []
    spread = [shares[n * len(shares) // _STEPS] for n in range(_STEPS)]
    chance = chance_of_so_much_worse([task.rate.share - share for share in spread] for task in added.values())
    return failing if chance <= LEVEL else []


def _own_name(task: Task) -> str:
    return task.name.rpartition("::")[2]

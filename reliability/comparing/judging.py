"""Judging one run: whether its results are all there, and whether it is worse than the runs that it is held to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import or_
from typing import Literal, NamedTuple

from reliability.comparing.changes import FEWEST_TO_TELL, LEVEL, Comparison, failing_additions, missing_from
from reliability.comparing.runs import Rate, Task, Tasks, rates_of, total_of
from reliability.models import Run
from selfmodel_common.shared.text import counted

Answer = Literal["passes", "fails", "cannot tell"]

_IF_MEANT = "If that is meant, a reviewer can accept the run."


class Ruling(NamedTuple):
    answer: Answer
    why: str


def worst_first(rulings: list[Ruling]) -> list[Ruling]:
    return sorted(rulings, key=lambda ruling: ["fails", "cannot tell", "passes"].index(ruling.answer))


def worst_of(rulings: list[Ruling]) -> Answer:
    return worst_first(rulings)[0].answer if rulings else "passes"


def _tests_of(run: Run, tasks: Tasks) -> Tasks:
    """Leave out the rows that stand for a crash, which must not pass for a test's new name."""
    crashes = {fault["suite"] for fault in run.faults} - {""}
    return {key: task for key, task in tasks.items() if task.name not in crashes}


@dataclass(frozen=True)
class Judgement:
    run: Run
    tasks: Tasks
    earlier: Mapping[Run, Tasks]  # The runs that it is held to, oldest first.

    @cached_property
    def rate(self) -> Rate:
        return total_of(self.tasks.values())

    @property
    def last(self) -> Run | None:
        return next(reversed(list(self.earlier)), None)

    @cached_property
    def is_accepted(self) -> bool:
        """Return whether a reviewer's acceptance holds. It outlasts a build's being run again, unless that is worse."""
        if not self.run.accepted_as:
            return False
        (samples, failures, faults), now = self.run.accepted_as, rates_of([self.run])[self.run.pk]
        return bool(now.samples >= samples and now.failures <= failures and len(self.run.faults) <= faults)

    @cached_property
    def with_all(self) -> Comparison | None:
        return Comparison.of(self.tasks, list(self.earlier.values())) if self.earlier else None

    @property
    def is_worse(self) -> bool:
        return bool(self.with_all and self.with_all.is_worse)

    @cached_property
    def shown(self) -> Comparison | None:
        """Return the changes to list: all that count against a run that is worse, or else those since the last run."""
        if self.is_worse or not self.last:
            return self.with_all
        return Comparison.of(self.tasks, [self.earlier[self.last]])

    @cached_property
    def missing(self) -> list[Task]:
        if not self.last:
            return []
        return missing_from(_tests_of(self.run, self.tasks), _tests_of(self.last, self.earlier[self.last]))

    @property
    def counts_too_few(self) -> bool:
        return self.rate.voided > self.rate.samples or not self.rate.samples

    @cached_property
    def on_evidence(self) -> list[Ruling]:
        """Return the reasons why the run cannot pass, whatever its rate."""
        return list(self._lacks())

    def _lacks(self) -> Iterator[Ruling]:
        if self.counts_too_few:
            yield Ruling("cannot tell", "Too few of its samples count.")
        if self.is_accepted:
            return
        for fault in self.run.faults:
            yield Ruling("fails" if fault["failed"] else "cannot tell", fault["text"])
        if self.missing:
            lost = f"It lacks {counted(len(self.missing), 'task')} that “{self.last}” had."
            yield Ruling("cannot tell", f"{lost} {_IF_MEANT}")

    @cached_property
    def on_change(self) -> Ruling:
        if not (self.shown and self.with_all):
            return Ruling("cannot tell", "There is no earlier good run to compare with.")
        broken, fixed, shared = len(self.shown.broken), len(self.shown.fixed), self.shown.shared
        if not shared:
            return Ruling("cannot tell", f"It shares no task with “{self.last}”.")
        first, *later = self.earlier
        others = f"the good runs from “{first}” to “{self.last}”" if later and self.is_worse else f"“{self.last}”"
        facts = f"Of {counted(shared, 'task')} shared with {others}, {broken:,} broke and {fixed:,} got better."
        test = f"p = {self.with_all.chance:.2g}, where the significance level is {LEVEL:g}"
        if self.is_worse:
            return Ruling("fails", f"{facts} That is worse by more than chance ({test}).")
        if self._may_be_worse():
            return Ruling("cannot tell", f"{facts} More of its tests fail, whose earlier results are voided.")
        if self.shown.absent > shared:
            return Ruling("cannot tell", f"{facts} Most of that run's tasks have no result in this one.")
        if shared < FEWEST_TO_TELL and broken > fixed:
            return Ruling("cannot tell", f"{facts} It takes {FEWEST_TO_TELL} shared tasks to tell that from chance.")
        return Ruling("passes", f"{facts} Chance can explain that ({test})." if broken > fixed else facts)

    def _may_be_worse(self) -> bool:
        """Return whether it is worse if its failing tests had passed where they are voided, as beside a Jest todo."""
        failing = [key for key, task in self.tasks.items() if task.rate.failures and task.is_test]
        earlier = list(self.earlier.values())
        passes = [
            {
                key: task._replace(rate=Rate(1, 1))
                for key in failing
                if (task := each.get(key)) and not task.rate.samples
            }
            for each in earlier
        ]
        return any(passes) and Comparison.of(self.tasks, list(map(or_, earlier, passes))).is_worse

    @cached_property
    def on_additions(self) -> list[Ruling]:
        """New tests that fail may be work to come or broken work, and only a person can say which."""
        added = failing_additions(self.tasks, list(self.earlier.values())) if self.earlier else []
        if not added:
            return []
        new = f"It fails {len(added):,} tests that are new since “{next(iter(self.earlier))}”, such as “{added[0]}”."
        return [Ruling("cannot tell", f"{new} {_IF_MEANT}")]

    @property
    def by_name(self) -> list[Ruling]:
        """Return the rulings of a gate that was given the run to compare with."""
        return [*self.on_evidence, self.on_change]

    @property
    def by_default(self) -> list[Ruling]:
        """Return the rulings of a gate that was given no other run and no least rate."""
        if self.is_accepted:
            accepted = f"{self.run.accepted_by} accepted it as the level for later runs."
            return [*self.on_evidence, Ruling("passes", accepted)]
        return [*self.by_name, *self.on_additions]

    @property
    def is_good(self) -> bool:
        """Return whether later runs are to be held to this one. The first of a suite need only be whole."""
        return worst_of(self.by_default if self.earlier else self.on_evidence) == "passes"

"""The gate's memory: the level that each run is held to.

A suite's first run sets its level, as does a run that is clearly better or that a reviewer accepts. Every other run is
compared with the good runs since then. So small losses add up, and a run that fails lowers nothing.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice

from reliability.comparing.changes import counted_keys
from reliability.comparing.judging import Judgement
from reliability.comparing.runs import Tasks, tasks_of
from reliability.models import Domain, Run

MOST_COMPARED = 20
_LEVELS_SEARCHED = 100
_JUDGED_BY_DOMAIN = 50

GoodRuns = dict[int | None, list[Run]]  # By level, with the latest in use last.


class Levels:
    """Goes through an agent's runs in order. A run that has no standing yet gets one here, in memory alone."""

    def __init__(self, agent_id: int, domain: Domain | None = None) -> None:
        self._runs = list(Run.objects.filter(agent=agent_id).order_by("at", "id"))
        self._domain = domain
        self._tasks_of = lru_cache(maxsize=_LEVELS_SEARCHED + 2 * MOST_COMPARED)(partial(tasks_of, domain=domain))
        self._good: GoodRuns = {}

    def unjudged(self) -> Iterator[Judgement]:
        """Judge and yield each run that has no standing."""
        return self._go_through(self._runs)

    def judgement_of(self, run: Run) -> Judgement:
        earlier = [each for each in self._runs if each.position < run.position]
        for each in earlier[-_JUDGED_BY_DOMAIN:] if self._domain else ():
            each.standing = ""  # A run that was good as a whole may have been bad in this domain.
        for _ in self._go_through(earlier):
            pass
        return self._judged(run)

    def _go_through(self, runs: list[Run]) -> Iterator[Judgement]:
        for run in runs:
            if not run.standing:
                judgement = self._judged(run)
                run.standing = Run.Standing.GOOD if judgement.is_good else Run.Standing.BAD
                run.level = _level_of(judgement)
                yield judgement
            _add_if_good(self._good, run)

    def _judged(self, run: Run) -> Judgement:
        tasks = self._tasks_of(run)
        held_to = self._held_to(run, tasks, self._good) or self._held_to(run, tasks, self._good_since(run))
        return Judgement(run, tasks, {each: self._tasks_of(each) for each in _spread(held_to)})

    def _good_since(self, run: Run) -> GoodRuns:
        """A suite's first name may be used again. Its new results come after other runs, and must not set the level."""
        good: GoodRuns = {}
        later = [each for each in self._runs if each.position > run.position]
        for each in later if later and run.samples.exclude(replaced=None).exists() else ():
            _add_if_good(good, each)
        return good

    def _held_to(self, run: Run, tasks: Tasks, good_runs: GoodRuns) -> list[Run]:
        """Return the good runs of the latest level that shares a task with the run."""
        levels = list(islice(reversed(good_runs.values()), _LEVELS_SEARCHED))
        for good in levels:
            if not counted_keys(self._tasks_of(good[-1])).isdisjoint(tasks):
                return good
        # A crash may leave no test to go by, and yet the lost ones must be named.
        suites = tuple(fault["suite"] for fault in run.faults if fault["suite"])
        for good in levels if suites else ():
            if any(task.name.startswith(suites) for task in self._tasks_of(good[-1]).values()):
                return good
        return levels[0] if levels and run.faults and all(task.name in suites for task in tasks.values()) else []


def _add_if_good(good: GoodRuns, run: Run) -> None:
    if run.standing == Run.Standing.GOOD:
        good[run.level] = good.pop(run.level, [])
        good[run.level].append(run)


def _level_of(judgement: Judgement) -> int | None:
    run, last, comparison = judgement.run, judgement.last, judgement.with_all
    if not (last and comparison) or (judgement.is_good and (judgement.is_accepted or comparison.is_clearly_better)):
        return run.pk
    return last.level


def _spread(runs: list[Run]) -> list[Run]:
    """Return evenly spaced runs, with the first and the last."""
    if len(runs) <= MOST_COMPARED:
        return runs
    return [runs[round(n * (len(runs) - 1) / (MOST_COMPARED - 1))] for n in range(MOST_COMPARED)]

"""Letting each release earn its block on some tasks, and then trying the blocks on others."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import NoReturn

from tqdm import tqdm

from bench.model.endpoint import AT_ONCE, Model
from bench.model.teachers import Teacher
from bench.model.work import Session, Suite, Task, opening, work_on

_MOST_TRIAL_SESSIONS = 200
_JUDGING_SECONDS = 2  # The server looks at its trials once a second.


@dataclass
class Experiment:
    suite: Suite
    model: Model

    def earned_block(self, teacher: Teacher, title: str) -> str:
        tasks = self.suite.tasks_for("learning")
        with self._progress(f"{title} learns", len(tasks)) as progress:
            for start in range(0, len(tasks), AT_ONCE):
                self._taught(teacher, tasks[start : start + AT_ONCE], f"learning-{start}", progress)
        return teacher.block("afterwards")

    def tried(self, block: str, tasks: Sequence[Task], title: str) -> list[Session]:
        """Nothing is reported, so the block learns nothing from these tasks."""
        with self._progress(title, len(tasks)) as progress:
            return self._sessions(tasks, [block] * len(tasks), progress)

    def trial(self, teacher: Teacher) -> str:
        """Start a trial of the mistakes that the teacher has learned, work until it ends, and return its summary."""
        teacher.start_trial()
        tasks = cycle([*self.suite.tasks_for("held-out"), *self.suite.tasks_for("tuning")])
        with self._progress("a trial", None) as progress:
            while teacher.trial()["state"] == "running" and progress.n < _MOST_TRIAL_SESSIONS:
                self._taught(teacher, list(islice(tasks, AT_ONCE)), f"trial-{progress.n}", progress)
                time.sleep(_JUDGING_SECONDS)
        return teacher.trial()["summary"]

    def _taught(self, teacher: Teacher, tasks: Sequence[Task], name: str, progress: "tqdm[NoReturn]") -> None:
        """Work on the tasks together, each in a session of its own, and then report them in order."""
        session_ids = [f"{name}-{number}" for number in range(len(tasks))]
        sessions = self._sessions(tasks, list(map(teacher.block, session_ids)), progress)
        for session_id, session in zip(session_ids, sessions, strict=True):
            teacher.report(session_id, session)

    def _sessions(self, tasks: Sequence[Task], blocks: Sequence[str], progress: "tqdm[NoReturn]") -> list[Session]:
        prompts = [opening(self.suite, block, task.prompt) for task, block in zip(tasks, blocks, strict=True)]
        self.model.read_ahead(prompts, self.suite.most_tokens)
        pool, sessions = ThreadPoolExecutor(AT_ONCE), []
        try:
            for session in pool.map(partial(work_on, suite=self.suite, model=self.model), tasks, blocks):
                sessions.append(session)
                progress.update()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # An error or Ctrl-C must not wait for every task.
        return sessions

    def _progress(self, title: str, total: int | None) -> "tqdm[NoReturn]":
        return tqdm(desc=f"{self.suite.name}: {title}", total=total, unit=" tasks", leave=False)

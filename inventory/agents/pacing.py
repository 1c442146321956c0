"""Splitting long work on an agent's data into transactions so short that no other write waits a second."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from django.db import connection

from inventory.agents.locking import writing
from selfmodel_common.slow_work import with_slow_work_outside

T = TypeVar("T")

MOST_ITEMS = 1000
_AIM, _LIMIT = 0.15, 0.4  # Seconds that a turn should take, and after which the turn is rolled back.
# A step takes some round trips however few items it has. Without time for those, steps far from the database
# would shrink to one item.
_ROUND_TRIPS, _LONGEST_ROUND_TRIP = 60, 0.02
# Signing in relies on SQLite's own wait, which checks the lock only every 100 ms. So some rests must last longer.
_SHORT_REST, _LONG_REST, _HELD_BEFORE_LONG_REST = 0.005, 0.11, 0.25


class _Overtime(Exception):
    pass


class Pacer:
    def __init__(self, agent_id: int, *, first: int = 100, most: int = MOST_ITEMS) -> None:
        self._agent_id = agent_id
        self._size, self._most = first, most
        self._held = 0.0
        self._rest_until = 0.0

    def turn(self, step: Callable[[int], T]) -> T:
        """Commit `step(size)`, where `size` is how many items to take. A slow step is undone and retried with fewer."""
        while True:
            time.sleep(max(0.0, self._rest_until - time.monotonic()))
            tries: list[_Deadline] = []
            try:
                result = with_slow_work_outside(partial(self._try, step, tries))
            except _Overtime:
                self._size = max(1, self._size // 8)
                self._rest(time.monotonic() - tries[-1].began)
            else:
                took, aim = time.monotonic() - tries[0].began, _AIM + tries[-1].allowance
                self._size = max(1, min(self._most, 2 * self._size, round(self._size * aim / max(took, 0.001)) + 1))
                self._rest(time.monotonic() - tries[-1].began)
                return result

    def _try(self, step: Callable[[int], T], tries: list["_Deadline"]) -> T:
        with writing(self._agent_id):
            tries.append(deadline := _Deadline(is_binding=self._size > 1))
            with connection.execute_wrapper(deadline):
                return step(self._size)

    def _rest(self, took: float) -> None:
        self._held += took
        is_long = self._held > _HELD_BEFORE_LONG_REST and connection.vendor == "sqlite"
        self._held = 0.0 if is_long else self._held
        self._rest_until = time.monotonic() + (_LONG_REST if is_long else _SHORT_REST)


class _Deadline:
    """An execute wrapper that stops only the first statement after the deadline, so that the rollback can still run."""

    def __init__(self, *, is_binding: bool) -> None:
        self.began, self._is_binding = time.monotonic(), is_binding
        self._quickest: float | None = None

    @property
    def allowance(self) -> float:
        """Return the seconds that go to the database's distance, which the quickest statement shows."""
        is_near = connection.vendor == "sqlite"
        return 0.0 if is_near else _ROUND_TRIPS * min(self._quickest or 0.0, _LONGEST_ROUND_TRIP)

    def __call__(self, execute: Callable[..., Any], *statement: Any) -> Any:
        now = time.monotonic()
        if self._is_binding and now > self.began + _LIMIT + 2 * self.allowance:
            self._is_binding = False
            raise _Overtime
        result = execute(*statement)
        took = time.monotonic() - now
        self._quickest = min(self._quickest or took, took)
        return result

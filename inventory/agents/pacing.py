"""Splitting long work on an agent's data into transactions so short that no other write waits a second."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from django.db import connection

from inventory.agents.locking import writing

T = TypeVar("T")

MOST_ITEMS = 1000
_AIM, _LIMIT = 0.15, 0.4  # Seconds that a turn should take, and after which the turn is rolled back.
# Signing in relies on SQLite's own wait, which checks the lock only every 100 ms. So some rests must last longer.
_SHORT_REST, _LONG_REST, _HELD_BEFORE_LONG_REST = 0.005, 0.11, 0.25


class _Overtime(Exception):
    pass


class Pacer:
    def __init__(self, agent_id: int, *, first: int = 100) -> None:
        self._agent_id = agent_id
        self._size = first
        self._held = 0.0
        self._rest_until = 0.0

    def turn(self, step: Callable[[int], T]) -> T:
        """Commit `step(size)`, where `size` is how many items to take. A slow step is undone and retried with fewer."""
        while True:
            time.sleep(max(0.0, self._rest_until - time.monotonic()))
            began = time.monotonic()
            try:
                with writing(self._agent_id):
                    began = time.monotonic()
                    with connection.execute_wrapper(_Deadline(began + _LIMIT if self._size > 1 else None)):
                        result = step(self._size)
            except _Overtime:
                self._size = max(1, self._size // 8)
                self._rest(time.monotonic() - began)
            else:
                took = time.monotonic() - began
                self._size = max(1, min(MOST_ITEMS, 2 * self._size, round(self._size * _AIM / max(took, 0.001)) + 1))
                self._rest(took)
                return result

    def _rest(self, took: float) -> None:
        self._held += took
        is_long = self._held > _HELD_BEFORE_LONG_REST
        self._held = 0.0 if is_long else self._held
        self._rest_until = time.monotonic() + (_LONG_REST if is_long else _SHORT_REST)


class _Deadline:
    """An execute wrapper that stops only the first statement after the deadline, so that the rollback can still run."""

    def __init__(self, at: float | None) -> None:
        self._at = at

    def __call__(self, execute: Callable[..., Any], *statement: Any) -> Any:
        if self._at and time.monotonic() > self._at:
            self._at = None
            raise _Overtime
        return execute(*statement)

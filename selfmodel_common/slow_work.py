"""Keeping slow computing, such as finding the shapes of long texts, from holding the write lock.

What a write has to compute often depends on rows that it reads under the lock, so it cannot all be done beforehand.
A write that finds too much to compute is rolled back. The rest is computed with no lock held, and the write runs again.
"""

import time
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item", bound=Hashable)

_ALLOWANCE = 0.05  # Seconds of computing in a write's first try.


@dataclass
class _Write:
    seconds_left: float = 0
    results: dict[object, dict[Any, Any]] = field(default_factory=dict)  # By function, and then by item.


class _Postponed(Exception):
    def __init__(self, function: Callable[[Any], object], items: Iterable[Hashable]) -> None:
        self.function, self.items = function, items


_current: ContextVar[_Write | None] = ContextVar("write", default=None)


def with_slow_work_outside(transaction: Callable[[], T]) -> T:
    """Call a function that takes the lock and commits. It may be rolled back, and called again.

    Inside another such call, it is the outer function that is called again, since that one holds the lock.
    """
    if _current.get():
        return transaction()
    write, allowance = _Write(), _ALLOWANCE
    token = _current.set(write)
    try:
        while True:
            write.seconds_left = allowance
            try:
                return transaction()
            except _Postponed as rest:
                write.results[rest.function].update((item, rest.function(item)) for item in rest.items)
            allowance *= 2  # Other writes may keep changing what there is to compute, and this one must end.
    finally:
        _current.reset(token)


def computed(function: Callable[[Item], T], items: Iterable[Item]) -> dict[Item, T]:
    """Return the pure function's result for each item. Pass all the items at once."""
    write = _current.get() or _Write(seconds_left=float("inf"))
    results: dict[Item, T] = write.results.setdefault(function, {})
    distinct = dict.fromkeys(items)
    wanted = [item for item in distinct if item not in results]
    for place, item in enumerate(wanted):
        if write.seconds_left <= 0:
            raise _Postponed(function, wanted[place:])
        began = time.monotonic()
        results[item] = function(item)
        write.seconds_left -= time.monotonic() - began
    return {item: results[item] for item in distinct}

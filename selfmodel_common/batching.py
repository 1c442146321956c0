"""Running blocking work from the event loop: on a thread, and in batches that serve many requests at once."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from django.db import close_old_connections

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_BATCH = 50


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def run(self, work: Callable[..., R], *arguments: object) -> Awaitable[R]:
        return asyncio.wrap_future(self.submit(work, *arguments))


class _OfThisLoop(threading.local):
    """The batchers' state for one event loop.

    A worker of `serve` has one loop. Under WSGI, each request has its own loop on its own thread.
    """

    def __init__(self) -> None:
        self.queues: dict[Hashable, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self.tasks: dict[Hashable, asyncio.Task[None]] = {}
        self.turns: dict[Threads, asyncio.Semaphore] = {}


_batch_thread = Threads(1)
_state = _OfThisLoop()


class Batcher(Generic[T, R]):
    """Runs `work` on batches of items. A lone item runs at once, and items that arrive meanwhile form the next batch.

    `work` takes a batch and returns a result for each item. A result that is an exception is raised to that item's
    caller alone. Batchers take turns on one thread unless they are given `threads`.

    Before each batch, the thread's database connection is checked, as Django does before a request. The check costs a
    round trip, so pass `check_connection=False` if another batcher has just made the check on the same thread.
    """

    def __init__(
        self,
        work: Callable[[list[T]], Sequence[R | Exception]],
        threads: Threads = _batch_thread,
        *,
        check_connection: bool = True,
    ) -> None:
        self._work, self._threads, self._check_connection = work, threads, check_connection

    def submit(self, item: T, queue: Hashable = None) -> Awaitable[R]:
        """Queue the item, and return an awaitable of its result. Items of different queues never share a batch."""
        if (key := (self, queue)) not in _state.queues:
            _state.queues[key] = []
            _state.tasks[key] = asyncio.create_task(self._empty(key))
        future: asyncio.Future[R] = asyncio.Future()
        _state.queues[key].append((item, future))
        return future

    def is_working_on(self, queue: Hashable) -> bool:
        return (self, queue) in _state.queues

    async def _empty(self, key: Hashable) -> None:
        waiting = _state.queues[key]
        turn = _state.turns.setdefault(self._threads, asyncio.Semaphore(self._threads.count))
        while waiting:
            # Hold the turn until the callers have their results, so that they can join the next batcher's batch.
            async with turn:
                items, futures = zip(*waiting[:_LARGEST_BATCH], strict=True)
                del waiting[:_LARGEST_BATCH]
                results = await self._threads.run(self._results_of, list(items))
                for future, result in zip(futures, results, strict=True):
                    _answer(future, result)
        del _state.queues[key], _state.tasks[key]

    def _results_of(self, items: list[T]) -> Sequence[R | Exception]:
        try:
            if self._check_connection:
                close_old_connections()
            return self._work(items)
        except Exception as error:
            return [error] * len(items)


def _answer(future: asyncio.Future[R], result: R | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(result, Exception):
        future.set_exception(result)
    else:
        future.set_result(result)

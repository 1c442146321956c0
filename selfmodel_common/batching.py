"""How code on the event loop has blocking work done: on a thread, and for many requests at once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from django.db import close_old_connections

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_BATCH = 50


class Threads(ThreadPoolExecutor):
    def run(self, work: Callable[..., R], *arguments: object) -> Awaitable[R]:
        return asyncio.wrap_future(self.submit(work, *arguments))


_batch_thread = Threads(1)


class Batcher(Generic[T, R]):
    """Items that arrive while a batch is being worked on wait, and form the next batch. A lone item does not wait.

    `work` takes a batch and returns a result for each item. A result that is an exception is raised to that item's
    caller alone. Batchers take turns on one thread unless they are given `threads`.
    """

    def __init__(self, work: Callable[[list[T]], Sequence[R | Exception]], threads: Threads = _batch_thread) -> None:
        self._work, self._threads = work, threads
        # The key includes the loop, since outside `serve` each request has a loop of its own.
        self._queues: dict[Hashable, list[tuple[T, asyncio.Future[R]]]] = {}
        self._tasks: dict[Hashable, asyncio.Task[None]] = {}

    def submit(self, item: T, queue: Hashable = None) -> Awaitable[R]:
        """Items of different queues never share a batch."""
        loop = asyncio.get_running_loop()
        if (key := (loop, queue)) not in self._queues:
            self._queues[key] = []
            self._tasks[key] = loop.create_task(self._empty(key))
        self._queues[key].append((item, future := loop.create_future()))
        return future

    def is_working_on(self, queue: Hashable) -> bool:
        return (asyncio.get_running_loop(), queue) in self._queues

    async def _empty(self, key: Hashable) -> None:
        waiting = self._queues[key]
        while batch := waiting[:_LARGEST_BATCH]:
            del waiting[:_LARGEST_BATCH]
            results = await self._threads.run(self._results_of, [item for item, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        del self._queues[key], self._tasks[key]

    def _results_of(self, items: list[T]) -> Sequence[R | Exception]:
        try:
            close_old_connections()  # Django does this as each request starts.
            return self._work(items)
        except Exception as error:
            return [error] * len(items)

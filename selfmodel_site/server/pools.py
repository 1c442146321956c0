"""Single outcomes that would wait for the same lock wait here instead, and then go through together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from django.db import connection
from django.http import HttpRequest

from selfmodel_site.server.handler import Answer, Handler

_MOST_TOGETHER = 50
_LARGEST = 64 * 1024  # Bytes. A longer body may be slow to read, and goes alone.
_POSTGRESQL_THREADS = 4


@dataclass
class _Pool:
    waiting: list[tuple[HttpRequest, asyncio.Future[Answer]]] = field(default_factory=list)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


def may_pool(request: HttpRequest) -> bool:
    return request.path_info.endswith("/v1/self-model/outcome") and int(request.META["CONTENT_LENGTH"]) <= _LARGEST


class Pools:
    """One for all on SQLite, which has one lock. On PostgreSQL each key has its own, and no agent waits for another."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._is_shared = connection.vendor == "sqlite"
        self._threads = ThreadPoolExecutor(1 if self._is_shared else _POSTGRESQL_THREADS)
        self._pools: WeakValueDictionary[str, _Pool] = WeakValueDictionary()

    async def answer(self, request: HttpRequest) -> Answer:
        name = "" if self._is_shared else request.META.get("HTTP_AUTHORIZATION", "")
        pool = self._pools.get(name) or self._pools.setdefault(name, _Pool())
        mine: asyncio.Future[Answer] = asyncio.Future()
        pool.waiting.append((request, mine))
        async with pool.turn:
            if not mine.done():
                requests, futures = zip(*pool.waiting[:_MOST_TOGETHER], strict=True)
                del pool.waiting[:_MOST_TOGETHER]
                try:
                    answers = await asyncio.wrap_future(self._threads.submit(self._handler.answer_together, requests))
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
                else:
                    for future, answer in zip(futures, answers, strict=True):
                        future.set_result(answer)
        return mine.result()

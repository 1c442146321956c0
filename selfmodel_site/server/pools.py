"""Single outcomes wait here while the ones before them are stored, and then go through together."""

import asyncio
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import cast
from weakref import WeakValueDictionary

from django.http import HttpRequest

from inventory.agents.callers import ApiRequest
from reliability.recording.single_outcomes import record_in_turn, record_together
from selfmodel_site.server.handler import Answer, Handler, Recorder

_MOST_TOGETHER = 50
_LARGEST = 64 * 1024  # Bytes. A longer body may be slow to read, and goes alone.
_WAITING_THREADS = 3


def may_pool(request: HttpRequest) -> bool:
    return request.path_info.endswith("/v1/self-model/outcome") and int(request.META["CONTENT_LENGTH"]) <= _LARGEST


class Pools:
    """All agents share one. An agent that it leaves out gets its own, which takes that key until it has emptied."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._shared = _Pool(handler, record_together, ThreadPoolExecutor(1))
        self._waiting_threads = ThreadPoolExecutor(_WAITING_THREADS)
        self._by_agent: WeakValueDictionary[int, _Pool] = WeakValueDictionary()
        self._by_key: WeakValueDictionary[str, _Pool] = WeakValueDictionary()

    async def answer(self, request: HttpRequest) -> Answer:
        key = request.META.get("HTTP_AUTHORIZATION", "")
        pool = self._by_key.get(key, self._shared)
        while (answer := await pool.answer(request)) is None:
            new = _Pool(self._handler, record_in_turn, self._waiting_threads)
            pool = self._by_key[key] = self._by_agent.setdefault(cast(ApiRequest, request).auth.agent_id, new)
        return answer


class _Pool:
    def __init__(self, handler: Handler, record: Recorder, threads: Executor) -> None:
        self._handler, self._record, self._threads = handler, record, threads
        self._waiting: list[tuple[HttpRequest, asyncio.Future[Answer | None]]] = []
        self._turn = asyncio.Lock()

    async def answer(self, request: HttpRequest) -> Answer | None:
        mine: asyncio.Future[Answer | None] = asyncio.Future()
        self._waiting.append((request, mine))
        async with self._turn:
            if not mine.done():
                requests, futures = zip(*self._waiting[:_MOST_TOGETHER], strict=True)
                del self._waiting[:_MOST_TOGETHER]
                try:
                    work = self._threads.submit(self._handler.answer_together, requests, self._record)
                    answers = await asyncio.wrap_future(work)
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
                else:
                    for future, answer in zip(futures, answers, strict=True):
                        future.set_result(answer)
        return mine.result()

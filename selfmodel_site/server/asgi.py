"""The ASGI application that `serve` runs.

The event loop receives a whole request before a thread gets it, and sends the reply afterwards, so a slow caller never
holds a thread. Django's own ASGI handler would give each request a new thread and database connection, and would gather
a download in memory.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple, cast

from asgiref.typing import ASGIReceiveCallable as Receive
from asgiref.typing import ASGISendCallable as Send
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.middleware.security import SecurityMiddleware

from selfmodel_common.api import note_arrival
from selfmodel_common.batching import Threads
from selfmodel_site.server.api_calls import answer_on_the_loop, body_limit, is_too_large, needs_no_thread
from selfmodel_site.server.errors import no_room

VIEW_THREADS = 4
_BODY_IN_MEMORY = 512 * 1024  # Bytes. A longer body is kept in a temporary file.
_PIECE = 64 * 1024  # Bytes of a reply that are handed over at once.
_DRAIN_SECONDS = 5
_LONGEST_CONTENT_TYPE = 1000  # Bytes. Parsing the header takes quadratic time, and blocks the event loop.
_EXPORTS = (".csv", ".jsonl")


class _CallerLeft(Exception):
    pass


class Answer(NamedTuple):
    response: HttpResponseBase
    content: bytes | None  # The content is None for a download that is generated as it is sent.

    @classmethod
    def of(cls, response: HttpResponseBase) -> "Answer":
        if response.streaming and not isinstance(response, FileResponse):
            return cls(response, None)
        content = b"".join(cast(Iterable[bytes], response))
        if response.status_code not in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED):
            response.setdefault("Content-Length", str(len(content)))
        return cls(response, content)


class Application(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()
        self._security = SecurityMiddleware(self.get_response)
        self._views = Threads(VIEW_THREADS)
        self._downloads = Threads(1)  # Downloads take turns on their own thread, so that they never hold up a page.

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        with suppress(_CallerLeft), SpooledTemporaryFile(_BODY_IN_MEMORY) as body:
            request, incoming = _request_of(scope, body), _incoming(receive)
            note_arrival(request, seconds_ago=scope.get("waited", 0))
            try:
                await _receive_body(request, incoming, body)
            except OSError:
                (response, content), is_cut_short = Answer.of(no_room(request)), True
            else:
                (response, content), is_cut_short = await self._answer(request), is_too_large(request)
            if is_cut_short:
                response["Connection"] = "close"
            await _send_head(response, send)
            if content is None:
                await self._stream(response, receive, send)
            else:
                await _send_part(content, send)
            if is_cut_short:
                await _drain(incoming)
            await send({"type": "http.response.body", "body": b"", "more_body": False})

    async def _answer(self, request: HttpRequest) -> Answer:
        if needs_no_thread(request):
            return Answer.of(await answer_on_the_loop(request, self._security, self._views))
        threads = self._downloads if request.path_info.endswith(_EXPORTS) else self._views
        return await threads.run(self.answer_on_a_thread, request)

    def answer_on_a_thread(self, request: HttpRequest) -> Answer:
        signals.request_started.send(sender=Application)
        response = self.get_response(request)
        answer = Answer(response, b"") if response.streaming and request.method == "HEAD" else Answer.of(response)
        if answer.content is not None:
            response.close()
        return answer

    async def _stream(self, response: HttpResponseBase, receive: Receive, send: Send) -> None:
        """Send a download as it is generated. After an error the reply has no ending, so the caller sees a failure."""
        parts = iter(cast(Iterable[bytes], response))
        leaving = asyncio.ensure_future(receive())
        try:
            await self._downloads.run(signals.request_started.send, Application)
            while (part := await self._downloads.run(next, parts, None)) is not None:
                await _send_part(part, send)
                if leaving.done():
                    raise _CallerLeft
        finally:
            leaving.cancel()
            self._downloads.submit(response.close)


def _request_of(scope: dict[str, Any], body: IO[bytes]) -> HttpRequest:
    """Build the Django request, ignoring a Content-Type that is too long or malformed."""
    if sum(len(value) + 1 for name, value in scope["headers"] if name == b"content-type") <= _LONGEST_CONTENT_TYPE:
        with suppress(TypeError, ValueError):
            return ASGIRequest(scope, body)
    others = [(name, value) for name, value in scope["headers"] if name != b"content-type"]
    return ASGIRequest({**scope, "headers": others}, body)


async def _incoming(receive: Receive) -> AsyncIterator[bytes]:
    while (message := await receive())["type"] == "http.request":
        yield message["body"]
        if not message["more_body"]:
            return
    raise _CallerLeft


async def _receive_body(request: HttpRequest, incoming: AsyncIterator[bytes], body: IO[bytes]) -> None:
    """Read the body into `body`, but stop once it is too large. Django then refuses the request by its length."""
    if is_too_large(request):
        return
    async for part in incoming:
        body.write(part)
        if body.tell() > body_limit(request):
            break
    request.META["CONTENT_LENGTH"] = str(body.tell())  # A chunked request has no Content-Length of its own.
    body.seek(0)


async def _drain(incoming: AsyncIterator[bytes]) -> None:
    """Discard the rest of the body. A caller that is cut off while sending would take our refusal for an outage."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in incoming:
                pass


async def _send_head(response: HttpResponseBase, send: Send) -> None:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(name.encode(), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers, "trailers": False})


async def _send_part(content: bytes, send: Send) -> None:
    """Send the content in pieces, so that the deadline for a slow caller applies to each piece."""
    for start in range(0, len(content), _PIECE):
        await send({"type": "http.response.body", "body": content[start : start + _PIECE], "more_body": True})

"""A test client that calls the application that `serve` runs, so that the API's tests take production's path."""

import asyncio
import json
from functools import cache
from unittest.mock import patch

from asgiref.sync import async_to_sync, sync_to_async
from django.db import connections
from django.http import HttpResponse
from django.test import RequestFactory

from selfmodel_site.server.asgi import Application

_application = cache(Application)


def run_on_the_tests_thread(threads, work, *arguments):
    """Stands in for `Threads.run`, since only the test's own connection can see its transaction."""

    def run():
        # Django would close a connection that is in a transaction.
        with patch.object(connections["default"], "close_if_unusable_or_obsolete", lambda: None):
            return work(*arguments)

    return sync_to_async(run)()


class AsgiClient(RequestFactory):
    def request(self, **environ):
        return answer_together([self._base_environ(**environ)])[0]


class _Response(HttpResponse):
    def json(self):
        assert self["Content-Type"].startswith("application/json")
        return json.loads(self.content)


@async_to_sync
async def answer_together(environs):
    """The responses to requests that arrive at the same moment. Each is given as a WSGI environ."""
    return await asyncio.gather(*map(_answer, environs))


async def _answer(environ):
    headers = [
        (name.removeprefix("HTTP_").replace("_", "-").lower().encode(), str(value).encode("latin-1"))
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_"))
    ]
    scope = {
        "type": "http",
        "method": environ["REQUEST_METHOD"],
        "scheme": environ["wsgi.url_scheme"],
        "path": environ["PATH_INFO"].encode("latin-1").decode(),
        "query_string": environ.get("QUERY_STRING", "").encode("latin-1"),
        "headers": headers,
        "server": ("testserver", 80),
    }
    incoming, sent = asyncio.Queue(), asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": environ["wsgi.input"].read(), "more_body": False})
    await _application()(scope, incoming.get, sent.put)
    head, *parts = (sent.get_nowait() for _ in range(sent.qsize()))
    response = _Response(b"".join(part["body"] for part in parts), status=head["status"])
    for name, value in head["headers"]:
        response[name.decode()] = value.decode("latin-1")
    return response

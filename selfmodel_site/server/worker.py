"""What each of `serve`'s worker processes runs."""

import multiprocessing
import os
import signal
import threading
from functools import partial
from http import HTTPStatus
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponseBase
from django.utils.module_loading import import_string

from selfmodel_site.server.background import start_background

_MOST_DISCARDED = 1024**3  # Bytes. A body that is said to be longer is refused at once.
_DRAIN_SECONDS = 5  # Seconds to wait for the rest of a refused body.


def start_worker() -> WSGIApplication:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    start_background()
    return partial(_answer, import_string(settings.WSGI_APPLICATION))


def _stop_with_parent() -> None:
    """A worker that outlived a killed server would keep the port, and no new server could start."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _answer(application: WSGIHandler, environ: WSGIEnvironment, start_response: StartResponse) -> HttpResponseBase:
    response = application(environ, start_response)
    if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
        _drain_body(environ)
    return response


def _drain_body(environ: WSGIEnvironment) -> None:
    """Granian hangs up on an unread body, and a caller that is still sending would take a refusal for an outage."""
    if "HTTP_TRANSFER_ENCODING" in environ or 0 < int(environ.get("CONTENT_LENGTH") or 0) <= _MOST_DISCARDED:
        # A read has no time limit, but ends once the reply has gone.
        reader = threading.Thread(target=_discard, args=[environ["wsgi.input"]], daemon=True)
        reader.start()
        reader.join(_DRAIN_SECONDS)


def _discard(body: InputStream) -> None:
    while body.read(64 * 1024):
        pass

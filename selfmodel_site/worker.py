"""What each of `serve`'s worker processes does as it starts."""

import multiprocessing
import os
import signal
import threading

from django.core.handlers.wsgi import WSGIHandler

from selfmodel_site.wsgi import application


def start() -> WSGIHandler:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return application


def _stop_with_parent() -> None:
    """A worker that outlived a killed server would keep the port, and no new server could start."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

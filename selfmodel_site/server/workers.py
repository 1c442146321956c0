"""The processes that `serve` runs. Uvicorn's own supervisor never forks, which doubles memory and start-up time."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from multiprocessing.connection import wait

import uvicorn
from django.urls import get_resolver

from selfmodel_site.server.asgi import Application
from selfmodel_site.server.connections import MAX_HEAD, PATIENCE, Connection
from selfmodel_site.server.jobs import start_background
from selfmodel_site.spawning import call_with_django

logger = logging.getLogger(__name__)

_ENDINGS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 10  # Seconds for the requests in progress when the server is told to stop.
# A write releases the GIL for each statement. Beside a busy thread, the write waits this long to get the GIL back.
_SWITCH_INTERVAL = 0.001


def run_workers(listeners: list[socket.socket]) -> None:
    """Run a worker for each listener until the process is told to stop, replacing any worker that dies."""
    # Load the views before forking, and hide them from the garbage collector, so that the workers share that memory.
    get_resolver().url_patterns  # noqa: B018
    gc.freeze()
    gc.set_threshold(20_000)  # A batch makes this many objects, and none is garbage until the batch ends.
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: sys.exit())
    workers: dict[int, multiprocessing.Process] = {}
    try:
        while True:
            for number, listener in enumerate(listeners):
                if number not in workers or not workers[number].is_alive():
                    worker = multiprocessing.Process(
                        target=call_with_django, args=[f"{__name__}.work", listener, listeners]
                    )
                    worker.start()
                    workers[number] = worker
            wait([worker.sentinel for worker in workers.values()])
            time.sleep(0.2)  # Pause, since all the workers may be stopping, or may all be failing to start.
            logger.error("A worker has ended. Another takes its place.")
    finally:
        for listener in listeners:
            listener.close()
        _stop(list(workers.values()))


def _stop(workers: list[multiprocessing.Process]) -> None:
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + _GRACE + 1
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
        worker.kill()


def work(listener: socket.socket, inherited: list[socket.socket]) -> None:
    for other in {*inherited} - {listener}:
        other.close()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_DFL)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    start_background()
    config = uvicorn.Config(
        Application(),
        http=Connection,
        ws="none",
        lifespan="off",
        proxy_headers=False,  # Django reads these headers, if the settings say that there is a proxy.
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="error",
        h11_max_incomplete_event_size=MAX_HEAD,
        timeout_keep_alive=PATIENCE,
        timeout_graceful_shutdown=_GRACE,
    )
    uvicorn.Server(config).run([listener])


def _stop_with_parent() -> None:
    """Stop this worker when its parent dies. An orphan would keep the port, and no new server could start."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

"""The processes that `serve` runs. Uvicorn's own supervisor never forks, which doubles memory and start-up time."""

import asyncio
import ctypes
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

from selfmodel_site.erasing.running import is_erasing_here
from selfmodel_site.server.asgi import Application
from selfmodel_site.server.connections import MAX_HEAD, PATIENCE, Connection
from selfmodel_site.server.jobs import start_background
from selfmodel_site.spawning import call_with_django

logger = logging.getLogger(__name__)

_ENDINGS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 10  # Seconds for the requests in progress when the server is told to stop.
_FROZEN_AFTER = 15  # Seconds in which a worker's event loop has not turned.
_TIME_TO_START = 45  # Further seconds for its first turn.
# A write releases the GIL for each statement. Beside a busy thread, the write waits this long to get the GIL back.
_SWITCH_INTERVAL = 0.001


class _Worker:
    """A process that serves one listener. Connections wait in the listener while the process is replaced."""

    def __init__(self, listener: socket.socket, listeners: list[socket.socket]) -> None:
        # The parent counts this down and the worker resets it. Unlike a time, it survives a pause of the whole machine.
        self._seconds_left = multiprocessing.RawValue(ctypes.c_int)
        self._arguments = [f"{__name__}.work", listener, listeners, self._seconds_left]
        self._start()

    def _start(self) -> None:
        self._seconds_left.value = _FROZEN_AFTER + _TIME_TO_START
        self.process = multiprocessing.Process(target=call_with_django, args=self._arguments)
        self.process.start()

    def watch(self) -> None:
        """Call it about once a second."""
        self._seconds_left.value -= 1
        if not self.process.is_alive():
            logger.error("A worker has ended. Another takes its place.")
            self._start()
        elif self._seconds_left.value == 0:
            logger.error("A worker has not answered for %d seconds, and is killed.", _FROZEN_AFTER)
            self.process.kill()  # The database rolls back its write, and other workers take over its jobs.

    def ask_to_stop(self) -> None:
        self._seconds_left.value = _GRACE + 1
        self.process.terminate()

    def is_stopping(self) -> bool:
        """Call it about once a second."""
        self._seconds_left.value -= 1
        return self.process.is_alive() and self._seconds_left.value >= 0


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, seconds_left: ctypes.c_int) -> None:
        super().__init__(config)
        self._seconds_left = seconds_left

    async def on_tick(self, counter: int) -> bool:
        should_exit = await super().on_tick(counter)
        self._seconds_left.value = _FROZEN_AFTER + (_GRACE if should_exit else 0)
        return should_exit

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        if is_erasing_here():
            logger.warning("The server stops once an erasing has finished.")
        while is_erasing_here():  # Only this process has the text, so no other could take the work over.
            self._seconds_left.value = _FROZEN_AFTER
            await asyncio.sleep(0.1)


def run_workers(listeners: list[socket.socket]) -> None:
    """Run a worker for each listener until the process is told to stop, replacing any that dies or freezes."""
    # Load the views before forking, and hide them from the garbage collector, so that the workers share that memory.
    get_resolver().url_patterns  # noqa: B018
    gc.freeze()
    gc.set_threshold(20_000)  # A batch makes this many objects, and none is garbage until the batch ends.
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: sys.exit())
    workers: list[_Worker] = []
    try:
        workers.extend(_Worker(listener, listeners) for listener in listeners)
        while True:
            if wait([worker.process.sentinel for worker in workers], timeout=1):
                time.sleep(0.2)  # Pause, since all the workers may be stopping, or may all be failing to start.
            for worker in workers:
                worker.watch()
    finally:
        for listener in listeners:
            listener.close()
        _stop(workers)


def _stop(workers: list[_Worker]) -> None:
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    for worker in workers:
        worker.ask_to_stop()
    while stopping := [worker for worker in workers if worker.is_stopping()]:
        until = time.monotonic() + 1  # One worker's end must not shorten the seconds that the others have left.
        for worker in stopping:
            worker.process.join(max(0, until - time.monotonic()))
    for worker in workers:
        worker.process.kill()


def work(listener: socket.socket, inherited: list[socket.socket], seconds_left: ctypes.c_int) -> None:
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
    _Server(config, seconds_left).run([listener])


def _stop_with_parent() -> None:
    """Stop this worker when its parent dies. An orphan would keep the port, and no new server could start."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

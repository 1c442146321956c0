"""Timing a connection: the deadline for a slow caller, and how long a request waited for the server to read it."""

import asyncio
import re
import socket
import struct
import sys
from contextlib import suppress
from typing import Any, cast
from urllib.parse import quote

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 30  # Seconds.
MAX_HEAD = 400 * 1024  # Bytes of URL and headers.
# A caller earns one more second for this many bytes, so a trickle cannot hold a connection open.
_BYTES_PER_SECOND = 1000
_LAST_DATA_RECEIVED = struct.Struct("52xI")  # Milliseconds ago, in Linux's `struct tcp_info`.
_TICK_ERROR = 0.1  # Seconds. Linux counts in coarse ticks, and an overstated wait would date a report too early.


class Connection(H11Protocol):
    """A connection that is cut once its caller has kept the server waiting for `PATIENCE`, not counting our time."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # With no buffer, waiting to send the last bytes of a reply counts too.
        self._seconds_left: float = PATIENCE
        self._timer = self.loop.call_later(1, self._count_down)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._seconds_left = min(PATIENCE, self._seconds_left + len(data) / _BYTES_PER_SECOND)
        is_new_request = self.conn.their_state is h11.IDLE
        super().data_received(_with_plain_address(data) if is_new_request else data)
        if is_new_request and self.scope:  # The request's task has not started yet.
            cast(dict[str, Any], self.scope)["waited"] = _seconds_unread(self.transport)

    def resume_writing(self) -> None:
        self._seconds_left = PATIENCE
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._seconds_left = PATIENCE
        super().on_response_complete()

    def _count_down(self) -> None:
        cycle = self.cycle
        is_callers_turn = not cycle or cycle.more_body or cycle.response_complete or self.flow.write_paused
        self._seconds_left = self._seconds_left - 1 if is_callers_turn else PATIENCE
        if self._seconds_left < 0:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(1, self._count_down)


def _seconds_unread(transport: asyncio.Transport) -> float:
    """Return the least time since the system received the latest data, which is long if the server has stalled."""
    if sys.platform == "linux":
        with suppress(OSError):
            state = transport.get_extra_info("socket").getsockopt(
                socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size
            )
            return max(0.0, float(_LAST_DATA_RECEIVED.unpack(state)[0]) / 1000 - _TICK_ERROR)
    return 0


def _with_plain_address(request: bytes) -> bytes:
    """Rewrite the target as an ASCII path for Uvicorn. A proxy may send a whole URL, and curl sends `café` as typed."""
    line, end, rest = request.partition(b"\n")
    line = re.sub(rb"^([A-Z]+ )https?://[^/ ]+(?=/)", rb"\1", line)
    return re.sub(rb"[\x80-\xff]+", lambda letters: quote(letters[0]).encode(), line) + end + rest

"""The deadline for a caller that is slow to send its request, or to take its reply."""

import asyncio
import re
from urllib.parse import quote

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 30  # Seconds.
MAX_HEAD = 400 * 1024  # Bytes of address and headers.
_BYTES_PER_SECOND = 1000  # Each second of waiting has to be earned, so a trickle holds a connection no longer.


class Connection(H11Protocol):
    """Is cut off once it has kept the server waiting for `PATIENCE`. Time that the server takes does not count."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # So that even the last bytes of a reply count as waiting.
        self._seconds_left: float = PATIENCE
        self._next_look = self.loop.call_later(1, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._seconds_left = min(PATIENCE, self._seconds_left + len(data) / _BYTES_PER_SECOND)
        if self.conn.their_state is h11.IDLE:
            data = _with_plain_address(data)
        super().data_received(data)

    def resume_writing(self) -> None:
        self._seconds_left = PATIENCE
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._seconds_left = PATIENCE
        super().on_response_complete()

    def _look(self) -> None:
        cycle = self.cycle
        is_callers_turn = not cycle or cycle.more_body or cycle.response_complete or self.flow.write_paused
        self._seconds_left = self._seconds_left - 1 if is_callers_turn else PATIENCE
        if self._seconds_left < 0:
            self.transport.abort()
        else:
            self._next_look = self.loop.call_later(1, self._look)


def _with_plain_address(request: bytes) -> bytes:
    """Uvicorn takes only a path in ASCII. A proxy may send a whole URL, and curl sends `?domain=café` as typed."""
    line, end, rest = request.partition(b"\n")
    line = re.sub(rb"^([A-Z]+ )https?://[^/ ]+(?=/)", rb"\1", line)
    return re.sub(rb"[\x80-\xff]+", lambda letters: quote(letters[0]).encode(), line) + end + rest

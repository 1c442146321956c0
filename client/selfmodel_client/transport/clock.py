"""Keeping a queued report's date right when this host's clock is set while it waits.

The server corrects a report's time by the clock's error at sending, so that time must be by the clock as it is then.
The time since boot cannot be set, and counts a suspend, so it shows how far the clock has been moved.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from selfmodel_client.settings import digest
from selfmodel_client.storage import read_state, write_state
from selfmodel_client.transport.connection import Connection

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_OFFSETS = Path("/proc/self/timens_offsets")  # A container may count from a boot time of its own.
_NOISE = 5  # Seconds. A reply's Date is only right to a second or two.


class Boot(NamedTuple):
    id: str
    at: float  # When it was, by the clock as it is set now. Only setting the clock changes this.


def this_boot() -> Boot | None:
    try:
        id = digest(_BOOT_ID.read_text(), _OFFSETS.read_text() if _OFFSETS.exists() else "")
    except OSError:
        return None
    return Boot(id, time.time() - time.clock_gettime(time.CLOCK_BOOTTIME))


def stamp() -> str:
    """Return the boot as part of a file's name. The file holds only the report, so that any release can send it."""
    return f"_{boot.id}_{boot.at * 1000:.0f}" if (boot := this_boot()) else ""


class Clock:
    """This host's clock during one pass over the queue."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._path = connection.settings.host_dir / "boot.json"
        self._noted = read_state(self._path)  # The boot's time by the server's clock, when the queue was last emptied.

    def redated(self, report: dict[str, Any], file_name: str) -> dict[str, Any]:
        """Move the report's time as far as the clock has been set since it was queued."""
        with suppress(LookupError, TypeError, ValueError, OverflowError):  # An earlier release wrote it, or a person.
            _, boot_id, milliseconds = file_name.partition(".")[0].split("_")
            if (boot := this_boot()) and boot.id == boot_id:
                # With whole seconds a retry has the very same time, by which the server knows an amendment again.
                step = round(boot.at - int(milliseconds) / 1000)
                # A paused virtual machine counts no time, and on waking sets forward a clock that was never wrong.
                if step < 0 or (step > 0 and self._seconds_paused < max(step / 2, _NOISE)):
                    moved = datetime.fromisoformat(report["occurredAt"]) + timedelta(seconds=step)
                    return report | {"occurredAt": moved.isoformat()}
        return report

    def note_boot(self) -> None:
        """Call this just after a reply of the server has emptied the queue."""
        boot = self._boot_by_server()
        if boot and (boot.id != self._noted.get("id") or abs(boot.at - self._noted["at"]) > _NOISE):
            write_state(self._path, boot._asdict())

    @cached_property
    def _seconds_paused(self) -> float:
        """The time that the server has counted since the note, and this host has not."""
        if not (boot := this_boot()) or boot.id != self._noted.get("id"):
            return 0
        self._connection.server_version()  # Its reply tells the time.
        return boot.at - self._noted["at"] if (boot := self._boot_by_server()) else 0

    def _boot_by_server(self) -> Boot | None:
        boot, error = this_boot(), self._connection.clock_error()
        return boot._replace(at=boot.at - error) if boot and error is not None else None

"""Reports on their way to the server, one file each.

A report is on disk before it is sent, and is deleted only once the server has acknowledged it. It carries its own id,
which the server counts once. So a crash or a second process can only cause a harmless repeat, and no lock is needed.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from selfmodel_client.settings import Settings
from selfmodel_client.storage import read_state, write_state
from selfmodel_client.transport.connection import Conflict, Connection, Crashed, Refused, ServerError, TooMany

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Literal

    Kind = Literal["outcome", "gap"]

BATCH_SIZE = 100
BACKLOG_SECONDS = 2.0  # A command with other work to do spends this many seconds on the queue.
CRASHES_TOLERATED = 10
LONGEST_HOLD = 300  # Seconds. An admin may raise the quota long before the time that a 429 named.
TURN_ID = "turn-"  # The id of an outcome that was read from a transcript starts so.
_ROUTES = {"outcome": ("self-model/outcome", "sampleId"), "gap": ("inventory/gaps", "gapId")}


def enqueue(settings: Settings, kind: Kind, report: Mapping[str, object]) -> Path:
    from selfmodel_client.transport.clock import stamp

    path = settings.server_dir / "queue" / f"{time.time_ns():020}-{os.urandom(6).hex()}{stamp()}.{kind}.json"
    write_state(path, report)
    return path


def queued(settings: Settings) -> list[Path]:
    return _reports_in(settings.server_dir / "queue")


def refused_reports(settings: Settings) -> list[Path]:
    return _reports_in(settings.server_dir / "refused")


def queues_of_other_servers(settings: Settings) -> list[Path]:
    folders = settings.server_dir.parent.glob("*/queue")
    return sorted(folder for folder in folders if folder.parent != settings.server_dir and _reports_in(folder))


def undated(report: Mapping[str, object]) -> dict[str, object]:
    """Leave out the time of a report that is sent at once, since the server's clock is more reliable.

    An amendment keeps its time, by which the server tells a retry from a change back to an earlier verdict.
    """
    return {field: value for field, value in report.items() if field != "occurredAt" or report.get("amend")}


def send(connection: Connection, kind: str, report: Mapping[str, Any]) -> None:
    route, receipt = _ROUTES[kind]
    try:
        connection.post(route, report, expect=receipt)
    except Conflict:
        # Another host may have read the same turn, or read it by other rules. The first report stands.
        if not str(report.get("id")).startswith(TURN_ID):
            raise


class Flush:
    """One pass over the queue, oldest first. `fresh` names a report that was queued a moment ago."""

    def __init__(self, connection: Connection, fresh: str = "") -> None:
        self.connection = connection
        self._fresh = fresh
        self.sent = 0
        self.problem: ServerError | None = None
        self._crashes = 0
        self._hold = connection.settings.server_dir / "hold.json"  # A file, since each hook is a new process.

    def run(self, budget: float = BACKLOG_SECONDS) -> Flush:
        """After a 429 the queue is held for a while. A flush with no time limit was asked for, and tries anyway."""
        deadline = time.monotonic() + budget
        if not (paths := queued(self.connection.settings)):
            return self
        hold = read_state(self._hold)
        if budget < float("inf") and 0 < hold.get("until", 0) - time.time() <= LONGEST_HOLD:
            self.problem = TooMany(hold["why"])
            return self
        from selfmodel_client.transport.clock import Clock  # Most prompts find the queue empty, and need not load it.

        self._clock = Clock(self.connection)
        try:
            if hold:
                self._hold.unlink(missing_ok=True)
            for batch in _batches(paths):
                if len(batch) == 1 or not self._send_together(batch):
                    for path in batch:
                        if time.monotonic() < deadline:
                            self._send_alone(path)
                if time.monotonic() > deadline:
                    break
            if self.sent == len(paths):
                self._clock.note_boot()
        except ServerError as problem:
            self.problem = problem
            if isinstance(problem, TooMany) and problem.seconds:
                with suppress(OSError):
                    until = time.time() + min(problem.seconds, LONGEST_HOLD)
                    write_state(self._hold, {"until": until, "why": str(problem)})
        except OSError as error:
            self.connection.warn(f"Cannot update the queue: {error}")
        return self

    def _read(self, path: Path) -> dict[str, Any]:
        report = read_state(path)
        return undated(report) if path.name == self._fresh else self._clock.redated(report, path.name)

    def _send_together(self, batch: list[Path]) -> bool:
        try:
            outcomes = [self._read(path) for path in batch]
            self.connection.post("self-model/outcomes", {"outcomes": outcomes}, expect="recorded")
        except (Refused, Crashed):
            return False  # The server refuses a batch as a whole, so the caller sends each report alone.
        self._acknowledge(batch)
        return True

    def _send_alone(self, path: Path) -> None:
        report = self._read(path)
        try:
            if not report:
                raise Refused("its file is damaged.")
            send(self.connection, _kind_of(path), report)
        except Refused as refusal:
            self._set_aside(path, str(refusal))
        except Crashed as crash:
            self.problem = crash
            self._crashes += 1
            if self._crashes > CRASHES_TOLERATED:
                raise
        else:
            self._acknowledge([path])

    def _acknowledge(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
        self.sent += len(paths)

    def _set_aside(self, path: Path, reason: str) -> None:
        if not path.exists():
            return  # Another process has dealt with this report.
        target = self.connection.settings.server_dir / "refused" / path.name
        write_state(target.with_suffix(".why"), {"reason": reason})
        try:
            path.replace(target)
        except FileNotFoundError:
            return
        self.connection.warn(f"A report was refused: {reason} It is set aside as {target}")


def _reports_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.name.endswith((".outcome.json", ".gap.json")))
    except OSError:
        return []


def _kind_of(path: Path) -> str:
    return path.name.split(".")[-2]


def _batches(paths: list[Path]) -> Iterator[list[Path]]:
    """Yield the reports in order: outcomes in batches, and each gap alone."""
    batch: list[Path] = []
    for path in paths:
        if batch and (len(batch) == BATCH_SIZE or "gap" in (_kind_of(path), _kind_of(batch[0]))):
            yield batch
            batch = []
        batch.append(path)
    if batch:
        yield batch

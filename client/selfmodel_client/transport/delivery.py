"""Handing a report over, and saying what became of it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, NamedTuple

from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, Misconfigured, ServerError

Report = dict[str, object]


class Delivery(StrEnum):
    """What became of a report."""

    SENT = "sent"
    QUEUED = "queued"
    REFUSED = "refused"
    LOST = "lost"  # The report could be neither queued nor sent.


class Receipt(NamedTuple):
    delivery: Delivery
    problem: ServerError | None = None

    @property
    def is_safe(self) -> bool:
        """Whether the report has arrived, or will arrive with no help from a person."""
        return self.delivery in (Delivery.SENT, Delivery.QUEUED) and not isinstance(self.problem, Misconfigured)


def deliver(connection: Connection, kind: Literal["outcome", "gap"], report: Mapping[str, object]) -> Receipt:
    try:
        path = outbox.enqueue(connection.settings, kind, report)
    except OSError as disk_error:
        try:
            outbox.send(connection, kind, outbox.undated(report))
        except ServerError as problem:
            connection.warn(f"{problem} The report is lost, since it cannot be queued either: {disk_error}")
            return Receipt(Delivery.LOST, problem)
        return Receipt(Delivery.SENT)
    return send_queued(connection, path.name)


def send_queued(connection: Connection, file_name: str) -> Receipt:
    """Flush the queue, and say what became of the report that has just joined it."""
    flush = outbox.Flush(connection, fresh=file_name).run()
    folder = connection.settings.server_dir
    if (folder / "queue" / file_name).exists():
        connection.warn(f"{flush.problem or 'Older reports go first.'} The report is queued.")
        return Receipt(Delivery.QUEUED, flush.problem)
    return Receipt(Delivery.REFUSED if (folder / "refused" / file_name).exists() else Delivery.SENT)

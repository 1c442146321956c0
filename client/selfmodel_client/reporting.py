"""Building outcomes and gaps that the server will take, and handing them over."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from selfmodel_client import known_gaps, outbox
from selfmodel_client.capabilities import split_need
from selfmodel_client.connection import Connection, Misconfigured, ServerError
from selfmodel_client.masking import mask, safe_line
from selfmodel_client.settings import Settings
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH, checked_name, shorten, shorten_middle

DOMAIN_LENGTH = 100
NOTE_LENGTH = 10_000

Report = dict[str, object]


class Delivery(StrEnum):
    """What became of a report."""

    SENT = "sent"
    QUEUED = "queued"
    REFUSED = "refused"
    LOST = "lost"  # Neither the disk nor the server would take it.


class Receipt(NamedTuple):
    delivery: Delivery
    problem: ServerError | None = None

    @property
    def is_safe(self) -> bool:
        """Whether it has arrived, or will with no help from a person."""
        return self.delivery in (Delivery.SENT, Delivery.QUEUED) and not isinstance(self.problem, Misconfigured)


def checked_domain(domain: str) -> str:
    return checked_name(domain, "domain", DOMAIN_LENGTH)


def record_outcome(
    connection: Connection,
    domain: str,
    success: bool,
    *,
    failure_pattern: str | None = None,
    strategy: str | None = None,
    note: str | None = None,
    model: str | None = None,
    missing: str | None = None,
    id: str | None = None,
) -> Receipt:
    if not isinstance(success, bool):
        raise TypeError(f"success must be True or False, not {success!r}.")
    settings = connection.settings
    optional = {
        "failurePattern": safe_line(failure_pattern or "", TEXT_LENGTH, settings.key),
        "strategy": safe_line(strategy or "", TEXT_LENGTH, settings.key),
        "note": shorten_middle(mask(note or "", settings.key), NOTE_LENGTH),
        "model": safe_line(model or "", NAME_LENGTH),
        "missing": safe_line(missing or "", NAME_LENGTH),
    }
    report: Report = {
        "id": checked_name(id, "id") if id else uuid.uuid4().hex,
        "occurredAt": datetime.now(UTC).isoformat(),
        "domain": checked_domain(domain),
        "success": success,
        **settings.asker,
        **{field: text for field, text in optional.items() if text},
    }
    if optional["missing"]:
        known_gaps.add(settings, optional["missing"], "an outcome named it as missing")
    return deliver(connection, "outcome", report)


def gap_report(settings: Settings, what: str, why: str, *, id: str = "", at: datetime | None = None) -> Report:
    return {
        "id": id or uuid.uuid4().hex,
        "occurredAt": (at or datetime.now(UTC)).isoformat(),
        "host": settings.host,
        "what": safe_line(what, NAME_LENGTH, settings.key),
        "why": safe_line(why, TEXT_LENGTH, settings.key),
    }


def automatic_gap_report(settings: Settings, need: str, why: str, *, id: str = "") -> Report:
    capability = shorten(":".join(split_need(need)), NAME_LENGTH)
    report = gap_report(settings, capability, why, id=id)
    return report | {"capability": report["what"], "automatic": True}


def queue_gap(settings: Settings, report: Report) -> str:
    """Returns the name of the queued file."""
    path = outbox.enqueue(settings, "gap", report)
    known_gaps.add(settings, str(report["what"]), str(report["why"]))
    return path.name


def deliver(connection: Connection, kind: Literal["outcome", "gap"], report: Mapping[str, object]) -> Receipt:
    try:
        path = outbox.enqueue(connection.settings, kind, report)
    except OSError as disk_error:
        try:
            outbox.send(connection, kind, report)
        except ServerError as problem:
            connection.warn(f"{problem} The report is lost, since it cannot be queued either: {disk_error}")
            return Receipt(Delivery.LOST, problem)
        return Receipt(Delivery.SENT)
    return send_queued(connection, path.name)


def send_queued(connection: Connection, file_name: str) -> Receipt:
    """Flush the queue, and say what became of one report in it."""
    flush = outbox.Flush(connection).run()
    folder = connection.settings.server_dir
    if (folder / "queue" / file_name).exists():
        connection.warn(f"{flush.problem or 'Older reports go first.'} The report is queued.")
        return Receipt(Delivery.QUEUED, flush.problem)
    return Receipt(Delivery.REFUSED if (folder / "refused" / file_name).exists() else Delivery.SENT)

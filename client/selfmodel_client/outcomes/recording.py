"""Building an outcome that the server will take, and handing it over."""

import uuid
from datetime import UTC, datetime

from selfmodel_client.gaps import known_gaps
from selfmodel_client.masking import mask, safe_line
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH, checked_name, shorten_middle
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.delivery import Receipt, Report, deliver

DOMAIN_LENGTH = 100
NOTE_LENGTH = 10_000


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

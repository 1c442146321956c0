"""Building and queueing gap reports."""

import uuid
from datetime import UTC, datetime

from selfmodel_client.capabilities import split_need
from selfmodel_client.gaps import known_gaps
from selfmodel_client.masking import safe_line
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import shorten
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH
from selfmodel_client.transport import outbox
from selfmodel_client.transport.delivery import Report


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

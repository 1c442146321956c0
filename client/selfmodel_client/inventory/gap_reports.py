"""Queueing gap reports, and keeping a local copy of this host's open gaps for when the server is unreachable."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TypedDict

from selfmodel_client.capabilities import need_key, split_need
from selfmodel_client.masking import safe_line
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import fold, shorten
from selfmodel_client.storage import locked, read_state, write_state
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
    """Queue the report and note the gap as open. Return the name of the queued file."""
    path = outbox.enqueue(settings, "gap", report)
    add_open_gap(settings, str(report["what"]), str(report["why"]))
    return path.name


class OpenGap(TypedDict):
    what: str
    why: str
    day: str


def load_open_gaps(settings: Settings) -> dict[str, OpenGap]:
    """Return the open gaps, by the key of the capability that each gap blocks."""
    return read_state(settings.host_dir / "open-gaps.json")


def add_open_gap(settings: Settings, what: str, why: str) -> None:
    with suppress(OSError), _editing(settings) as gaps:  # A failure to update this local copy must not stop the report.
        gaps[need_key(what)] = OpenGap(what=what, why=why, day=_today())


def close_open_gaps(settings: Settings, names: Iterable[str]) -> None:
    with _editing(settings) as gaps:
        for name in names:
            for key in [key for key, gap in gaps.items() if key == need_key(name) or fold(gap["what"]) == fold(name)]:
                del gaps[key]


def by_capability(from_server: Iterable[Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
    return {need_key(gap.get("capability") or gap["what"]): gap for gap in from_server}


def replace_open_gaps(settings: Settings, from_server: Iterable[Mapping[str, Any]]) -> None:
    with _editing(settings) as gaps:
        days = {key: gap["day"] for key, gap in gaps.items()}
        gaps.clear()
        for key, gap in by_capability(from_server).items():
            gaps[key] = OpenGap(what=gap["what"], why=gap["why"], day=days.get(key, _today()))


@contextmanager
def _editing(settings: Settings) -> Iterator[dict[str, OpenGap]]:
    path = settings.host_dir / "open-gaps.json"
    with locked(path):
        gaps = load_open_gaps(settings)
        yield gaps
        write_state(path, gaps)


def _today() -> str:
    return datetime.now().astimezone().date().isoformat()

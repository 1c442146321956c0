"""`capability-gaps.md`: appending to it, and reporting each of its lines once.

A line's id comes from its content, so the server counts it once even if this host forgets what it has reported.
"""

import re
from datetime import UTC, date, datetime, time
from itertools import count
from pathlib import Path

from selfmodel_client.inventory.gap_reports import gap_report, queue_gap
from selfmodel_client.settings import Settings
from selfmodel_client.shared.gap_lines import GapLine, content_of, line_id, read_gap_lines
from selfmodel_client.storage import locked, read_state, write_file, write_state
from selfmodel_client.text import read_text
from selfmodel_client.transport.connection import Connection

FILE_NAME = "capability-gaps.md"
# These would end a field, open a comment, or change the meaning of a line's start. A backslash escapes them.
_MARKUP = re.compile(r"\||(?<=<)!--|^[#>\[*`\\]|(?<=<)\\(?=\\*!--)")


def format_line(what: str, why: str, day: date) -> str:
    what, why = (_MARKUP.sub(r"\\\g<0>", text) for text in (what, why))
    return f"- {what} | {why} | {day}"


def append(connection: Connection, what: str, why: str) -> str:
    """Write the gap's line and queue its report. Return the name of the queued file."""
    settings, now = connection.settings, datetime.now().astimezone()
    line = format_line(what, why, now.date())
    with locked(_reported_file(settings)):
        reported = read_state(_reported_file(settings))
        taken = {*reported, *(gap.ids[0] for gap in _read(settings)[0])}
        content = content_of(settings.host, what, why, now.date())
        new_id = next(each for repeat in count() if (each := line_id(content, repeat)) not in taken)
        queued = queue_gap(settings, gap_report(settings, what, why, id=new_id, at=now))
        try:
            _append_line(settings.directory / FILE_NAME, line)
        except (OSError, ValueError) as error:
            connection.warn(f"The gap is reported but not written down: {error}")
        write_state(_reported_file(settings), reported | {new_id: True})
    return queued


def subjects(settings: Settings) -> list[str]:
    return [gap.what for gap in _read(settings)[0]]


def queue_new_lines(connection: Connection) -> None:
    settings = connection.settings
    with locked(_reported_file(settings)):
        reported = read_state(_reported_file(settings))
        gaps, complaints = _read(settings)
        new = {gap.ids[0]: gap for gap in gaps if reported.keys().isdisjoint(gap.ids)}
        for gap in new.values():
            own_id, *former = gap.ids
            report = gap_report(settings, gap.what, gap.why, id=own_id, at=_written_at(settings, gap))
            queue_gap(settings, report | {"formerIds": former} if former else report)
        if new:
            write_state(_reported_file(settings), reported | dict.fromkeys(new, True))
    for complaint in complaints:
        connection.warn(f"Not reported: {complaint}")


def _reported_file(settings: Settings) -> Path:
    return settings.host_dir / "reported-lines.json"


def _read(settings: Settings) -> tuple[list[GapLine], list[str]]:
    path = settings.directory / FILE_NAME
    try:
        lines = read_gap_lines(read_text(path), settings.host)
    except FileNotFoundError:
        return [], []
    except (OSError, ValueError) as error:
        return [], [str(error)]
    complaints = [f"{path}, line {line.number}: {line.problem}" for line in lines if line.problem]
    return [line for line in lines if not line.problem], complaints


def _written_at(settings: Settings, gap: GapLine) -> datetime:
    """Return the latest time at which the line can have been written, so that only a new line reopens a closed gap."""
    now = datetime.now(UTC)
    saved = min(now, datetime.fromtimestamp((settings.directory / FILE_NAME).stat().st_mtime, UTC))
    if gap.day is None or gap.day >= saved.astimezone().date():
        return saved
    return datetime.combine(gap.day, time.max, saved.astimezone().tzinfo)


def _append_line(path: Path, line: str) -> None:
    text = read_text(path) if path.exists() else ""
    if text and text.encode() != path.read_bytes():
        write_file(path, text)  # The new line is UTF-8, so the rest of the file must be too.
    newline = "\r\n" if "\r\n" in text else "\n"
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(f"{newline if text and not text.endswith(newline[-1]) else ''}{line}{newline}")

"""`capability-gaps.md`: appending to it, and reporting each of its lines once.

A line's id comes from its content, so the server counts it once even if this host forgets what it has reported.
"""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime, time
from itertools import count
from pathlib import Path

from selfmodel_client import gap_lines
from selfmodel_client.capabilities import need_key
from selfmodel_client.connection import Connection
from selfmodel_client.gap_lines import GapLine
from selfmodel_client.reporting import gap_report, queue_gap
from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import locked, read_state, write_file, write_state
from selfmodel_client.text import fold, read_text

FILE_NAME = "capability-gaps.md"


def append(connection: Connection, what: str, why: str) -> str:
    """Write the gap's line and queue its report. Returns the name of the queued file."""
    settings, now = connection.settings, datetime.now().astimezone()
    gap = GapLine(what, why, now.date())
    with locked(_ledger(settings)):
        reported = read_state(_ledger(settings))
        taken = {*reported, *_identified(settings, _read(settings)[0])}
        line_id = next(each for repeat in count() if (each := _line_id(settings, gap, repeat)) not in taken)
        queued = queue_gap(settings, gap_report(settings, what, why, id=line_id, at=now))
        try:
            _append_line(settings.directory / FILE_NAME, gap_lines.format_line(gap))
        except (OSError, ValueError) as error:
            connection.warn(f"The gap is reported but not written down: {error}")
        write_state(_ledger(settings), reported | {line_id: True})
    return queued


def subjects(settings: Settings) -> list[str]:
    return [gap.what for gap in _read(settings)[0]]


def queue_new_lines(connection: Connection, first_seen: Collection[str]) -> None:
    """`first_seen` holds the keys of capabilities that no survey had looked for before this one."""
    settings = connection.settings
    with locked(_ledger(settings)):
        reported = read_state(_ledger(settings))
        gaps, complaints = _read(settings)
        new = {line_id: gap for line_id, gap in _identified(settings, gaps).items() if line_id not in reported}
        for line_id, gap in new.items():
            # Dated before its first listing, the gap would pass for one that this survey has seen mended.
            at = None if need_key(gap.what) in first_seen else _written_at(settings, gap)
            queue_gap(settings, gap_report(settings, gap.what, gap.why, id=line_id, at=at))
        if new:
            write_state(_ledger(settings), reported | dict.fromkeys(new, True))
    for complaint in complaints:
        connection.warn(f"Not reported: {complaint}")


def _ledger(settings: Settings) -> Path:
    return settings.host_dir / "reported-lines.json"


def _read(settings: Settings) -> tuple[list[GapLine], list[str]]:
    path = settings.directory / FILE_NAME
    try:
        gaps, complaints = gap_lines.parse(read_text(path))
    except FileNotFoundError:
        return [], []
    except (OSError, ValueError) as error:
        return [], [str(error)]
    return gaps, [f"{path}, {complaint}" for complaint in complaints]


def _identified(settings: Settings, gaps: list[GapLine]) -> dict[str, GapLine]:
    repeats: Counter[str] = Counter()
    identified = {}
    for gap in gaps:
        first = _line_id(settings, gap, 0)
        identified[_line_id(settings, gap, repeats[first])] = gap
        repeats[first] += 1
    return identified


def _line_id(settings: Settings, gap: GapLine, repeat: int) -> str:
    return "line-" + digest(fold(settings.host), fold(gap.what), fold(gap.why), str(gap.day), str(repeat))


def _written_at(settings: Settings, gap: GapLine) -> datetime:
    """The latest it can have been, so that a fresh line counts as fresh and an old one reopens nothing."""
    now = datetime.now(UTC)
    saved = min(now, datetime.fromtimestamp((settings.directory / FILE_NAME).stat().st_mtime, UTC))
    if gap.day is None or gap.day >= saved.astimezone().date():
        return saved
    return datetime.combine(gap.day, time.max, saved.astimezone().tzinfo)


def _append_line(path: Path, line: str) -> None:
    text = read_text(path) if path.exists() else ""
    if text and text.encode() != path.read_bytes():
        write_file(path, text)  # One encoding for the whole file.
    newline = "\r\n" if "\r\n" in text else "\n"
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(f"{newline if text and not text.endswith(newline[-1]) else ''}{line}{newline}")

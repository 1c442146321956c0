"""An outcome that is being recorded, and the insertion of its sample row."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from inventory.models import Host
from inventory.surveys.in_force import snapshot_in_force
from reliability.lessons.captured_text import looks_captured
from reliability.lessons.sightings import Sighting
from reliability.models import Domain, Lesson, Position, Sample, Totals, encode_labels, project_key, project_label
from reliability.recording.runs import runs_named
from reliability.schemas import ImportedOutcome, Outcome
from selfmodel_common.names import new_id
from selfmodel_common.shared.mistakes import Mistake
from selfmodel_common.sql.storing import insert_columns

_AS_SENT = (
    *("success", "model", "session_id", "missing", "failure_pattern", "strategy", "note", "task", "url"),
    *("seconds", "tokens", "cost"),
)


class Origin(NamedTuple):
    agent_id: int
    reporter: str
    import_id: int | None = None


class Report(NamedTuple):
    origin: Origin
    outcome: Outcome


@dataclass(slots=True)
class Entry:
    """An outcome being recorded. After storing, the entry also holds the sample's id and the new totals."""

    outcome: Outcome
    domain: Domain
    at: datetime
    voided: bool
    origin: Origin
    duplicate: bool = False
    revises: bool = False  # It is an amendment, or the first report of a sample that an amendment has made.
    sample_id: int = 0
    host: Host | None = None
    lesson: Lesson | None = None
    totals_after: Totals | None = None  # This is set only if the sample came at the end of the history.
    mistakes: tuple[tuple[Mistake, Lesson], ...] = ()
    project: str = field(init=False)
    captured: bool = field(init=False)

    def __post_init__(self) -> None:
        outcome = self.outcome
        self.project = project_key(name) if outcome.labels and (name := project_label(outcome.labels)) else ""
        self.captured = bool(outcome.captured)
        if outcome.captured is None and (text := outcome.lesson):
            self.captured = looks_captured(
                text=text, success=outcome.success, external_id=outcome.id, note=outcome.note
            )

    @property
    def lessons(self) -> Collection[Lesson]:
        """Return the lessons that the sample counts toward, each once."""
        own = (self.lesson,) if self.lesson else ()
        return {*own, *(lesson for _, lesson in self.mistakes)} if self.mistakes else own

    @property
    def sighting(self) -> Sighting:
        return self.at, self.sample_id, bool(self.project)

    @property
    def first_time(self) -> bool | None:
        return False if self.outcome.mistakes else self.outcome.first_time

    @property
    def position(self) -> Position:
        return self.at, self.sample_id

    @property
    def held(self) -> bool:
        return isinstance(self.outcome, ImportedOutcome) and self.outcome.held

    @property
    def undated(self) -> bool:
        return isinstance(self.outcome, ImportedOutcome) and self.outcome.undated


def insert_samples(entries: Sequence[Entry], now: datetime) -> None:
    """Insert a sample for each entry, and set the entry's `sample_id`."""
    # Leave out the columns that no entry has, so that a write does not pay for what it lacks.
    columns = {name: values for name, values in columns_for(entries, now).items() if values.count(None) < len(values)}
    for entry, sample_id in zip(entries, insert_columns(Sample, columns), strict=True):
        entry.sample_id = sample_id


def columns_for(entries: Sequence[Entry], now: datetime) -> dict[str, Sequence[object]]:
    """Return the values of the entries' samples, by column."""
    outcomes = [entry.outcome for entry in entries]
    fields = list(map(vars, outcomes))  # A pydantic model's attributes are slower to read than its dict.
    agent_ids, reporters, import_ids = zip(*[entry.origin for entry in entries], strict=True)
    return {
        "agent_id": agent_ids,
        "reporter": reporters,
        "imported_in_id": import_ids,
        "received_at": [now] * len(entries),
        "domain_id": [entry.domain.id for entry in entries],
        "lesson_id": [entry.lesson and entry.lesson.id for entry in entries],
        "host_id": [entry.host and entry.host.id for entry in entries],
        "snapshot_id": _snapshot_ids(entries),
        "occurred_at": [entry.at for entry in entries],
        "voided": [entry.voided for entry in entries],
        "undated": [each.get("undated", False) for each in fields],
        "held": [each.get("held", False) for each in fields],
        "project": [entry.project for entry in entries],
        "captured": [entry.captured for entry in entries],
        "first_time": [entry.first_time for entry in entries],
        "score_after": [entry.totals_after and entry.totals_after.score for entry in entries],
        "external_id": [outcome.id or new_id() for outcome in outcomes],
        "run_id": _run_ids(entries),
        "label_lines": [encode_labels(outcome.labels) for outcome in outcomes],
        "provisional": [outcome.amend or None for outcome in outcomes],
        **dict(zip(_AS_SENT, zip(*map(itemgetter(*_AS_SENT), fields), strict=True), strict=True)),
    }


def _run_ids(entries: Sequence[Entry]) -> list[int | None]:
    times: dict[int, dict[str, datetime]] = defaultdict(dict)
    for entry in entries:
        if entry.outcome.run:
            times[entry.origin.agent_id].setdefault(entry.outcome.run, entry.at)
    runs = {agent_id: runs_named(agent_id, own) for agent_id, own in times.items()}
    return [runs[entry.origin.agent_id][entry.outcome.run] if entry.outcome.run else None for entry in entries]


def _snapshot_ids(entries: Sequence[Entry]) -> list[int | None]:
    known: dict[tuple[int, str, datetime], int | None] = {}

    def snapshot_for(entry: Entry) -> int | None:
        host, session_id = entry.host, entry.outcome.session_id
        if host is None or host.surveyed_at is None:
            return None
        if not session_id and entry.at >= host.surveyed_at:
            return host.snapshot_id
        asked = (host.pk, session_id, entry.at)
        if asked not in known:
            known[asked] = snapshot_in_force(*asked)
        return known[asked]

    return [snapshot_for(entry) for entry in entries]

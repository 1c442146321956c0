"""What a file would store, as the page, a dry run and the API show it."""

from datetime import datetime

from reliability.imports.column_names import field_named
from reliability.imports.formats.source import Fault
from reliability.lessons.confirming import wording_of
from reliability.models import Import
from reliability.schemas import ImportedOutcome
from reliability.scoring.usage import usage_text
from selfmodel_common.api import Reply
from selfmodel_common.shared.text import counted, shorten

_MISTAKES_SHOWN = 3


class Warnings:
    def __init__(self) -> None:
        self._about_file: list[str] = []
        self._about_rows: dict[str, tuple[str, int]] = {}

    def add(self, sentence: str) -> None:
        if sentence not in self._about_file:
            self._about_file.append(sentence)

    def add_row(self, place: str, fault: str) -> None:
        """Note a fault in a row. Rows with the same fault share one warning, which names the first row."""
        first, count = self._about_rows.get(fault, (place, 0))
        self._about_rows[fault] = first, count + 1

    def sentences(self) -> list[str]:
        sentences = list(self._about_file)
        for fault, (first, count) in self._about_rows.items():
            more = f" and {counted(count - 1, 'more row')}" if count > 1 else ""
            sentences.append(f"{first}{more}: {fault}")
        return sentences


class PreviewRow(Reply):
    domain: str
    result: str
    occurred_at: datetime | None
    task: str
    lesson: str
    mistakes: str = ""
    first_time: bool | None = None
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None
    url: str = ""

    @classmethod
    def of(cls, outcome: ImportedOutcome) -> "PreviewRow":
        named = [shorten(wording_of(each.as_tuple()), 80) for each in outcome.mistakes[:_MISTAKES_SHOWN]]
        more = len(outcome.mistakes) - len(named)
        return cls(
            domain=outcome.domain,
            result="voided" if outcome.voided else "success" if outcome.success else "failure",
            occurred_at=outcome.occurred_at,
            task=outcome.task,
            lesson=shorten(outcome.lesson, 160),
            mistakes="; ".join(named + [f"and {more} more"] * bool(more)),
            first_time=outcome.first_time,
            seconds=outcome.seconds,
            tokens=outcome.tokens,
            cost=outcome.cost,
            url=outcome.url,
        )

    @property
    def on_the_way(self) -> str:
        stumble = "Not right first time" if self.first_time is False else ""
        return f"Mistakes: {self.mistakes}" if self.mistakes else stumble

    @property
    def used(self) -> str:
        return usage_text(self)

    def __str__(self) -> str:
        at = self.occurred_at.strftime("%F %T UTC") if self.occurred_at else "no date"
        parts = [at, self.domain, self.result, self.task, self.lesson, self.on_the_way, self.used, self.url]
        return " | ".join(filter(None, parts))


class Preview(Reply):
    """What a file would store. It is filled in during reading, so a failed import still shows what was assumed."""

    format: str = ""
    encoding: str = ""
    time_zone: str = ""  # Empty if no time in the file needed a zone.
    run: str = ""
    run_at: datetime | None = None  # The one time that all the rows of that run get.
    is_from_tool: bool = False
    columns: dict[str, str] = {}
    guessed: list[str] = []  # The fields whose column was guessed from another name.
    offered: list[str] = []
    ignored: list[str] = []
    first_rows: list[PreviewRow] = []
    rows: int = 0
    successes: int = 0
    failures: int = 0
    voided: int = 0
    new: int = 0
    amendments: int = 0  # Rows that amend a stored sample, or an earlier row.
    replaced: int = 0  # Earlier results of the same runs that stop counting.
    restored: int = 0  # Replaced results that the file repeats, so that they count again.
    known_runs: list[int] = []  # The ids of its runs that are there already.
    odd_values: dict[str, int] = {}  # How many rows have each result that is not understood.
    faults: list[Fault] = []
    new_domains: int = 0
    held: int = 0  # New rows whose failure text waits for approval.
    captured: int = 0  # New rows whose lesson waits for three sessions, or for approval.
    mistakes: int = 0  # In the new rows.
    warnings: list[str] = []

    def count_new(self, outcome: ImportedOutcome) -> None:
        self.new += 1
        if outcome.mistakes:
            self.mistakes += len(outcome.mistakes)
        if outcome.held and outcome.lesson:
            self.held += 1
        elif outcome.captured and outcome.lesson:
            self.captured += 1

    @property
    def taken(self) -> int:
        return self.new + self.amendments

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.faults)

    @property
    def changes_anything(self) -> bool:
        return bool(self.taken or self.replaced or self.restored or self.faults)

    @property
    def on_replacing(self) -> str:
        earlier = counted(self.replaced, "earlier result")
        return f"It replaces {earlier} of the same run." if self.replaced else ""

    @property
    def duplicates(self) -> int:
        return self.rows - self.taken

    @property
    def totals(self) -> str:
        return (
            f"{counted(self.rows, 'row')}: {self.successes:,} passed, {self.failures:,} failed, {self.voided:,} voided"
        )

    @property
    def on_captured(self) -> str:
        """Return what a person should know about the captured lessons, or "" if there are none."""
        if not self.captured:
            return ""
        mapped = [
            f" If the texts in “{source}” were written as lessons, name that column {field} in the file."
            for field in ("failurePattern", "strategy")
            if field_named(source := self.columns.get(field, field)) != field and not self.is_from_tool
        ]
        return (
            f"Captured text, in {counted(self.captured, 'row')}, reaches a prompt only once three sessions have "
            f"reported its like, or a reviewer approves it. A row with no session counts as one.{''.join(mapped)}"
        )

    def _on_lessons(self) -> list[str]:
        lines = [f"The new rows have {counted(self.mistakes, 'mistake')}."] if self.mistakes else []
        if self.held:
            lines.append("Its failure text reaches no prompt until a reviewer approves it.")
        return [*lines, self.on_captured] if self.captured else lines

    def _cautions(self) -> list[str]:
        return [*(f"Fault: {fault.text}" for fault in self.faults), *(f"Warning: {each}" for each in self.warnings)]

    def notices(self) -> list[str]:
        """Return the lines that a command prints beside its result."""
        lines = self._cautions()
        lines += [f"Took {field} from “{self.columns[field]}”." for field in self.guessed]
        if self.run and self.new:
            lines.append(f"Run “{self.run}” has {self.totals}.")
        return lines + self._on_lessons()

    def as_text(self) -> str:
        facts = {
            "Format": self.format,
            "Encoding": self.encoding,
            "Time zone": self.time_zone and f"{self.time_zone}, for times without an offset",
            "Run": self.run,
            "Columns": ", ".join(f"{field} from “{column}”" for field, column in self.columns.items()),
            "Ignored columns": ", ".join(self.ignored),
        }
        lines = [f"{name}: {value}" for name, value in facts.items() if value]
        lines += ["First rows:", *(f"  {row}" for row in self.first_rows)] if self.first_rows else []
        amending = f"{counted(self.amendments, 'amendment')}, " * bool(self.amendments)
        lines.append(f"{self.totals}. {self.new:,} new, {amending}{counted(self.duplicates, 'duplicate')}.")
        lines += [*filter(None, [self.on_replacing]), *self._on_lessons(), *self._cautions()]
        return "\n".join([*lines, "This was a dry run. Nothing was stored."])

    def result(self, job: Import) -> str:
        skipped = counted(self.rows - job.recorded, "row" if job.deleted_names else "duplicate")
        amending = f", of which {self.amendments:,} amended an earlier one" * bool(self.amendments)
        sentences = [f"Recorded {counted(job.recorded, 'outcome')}{amending}; {skipped} skipped."]
        if job.deleted_names:
            sentences.append("A domain was deleted meanwhile, so any rows for it are gone.")
        if self.replaced:
            sentences.append(self.on_replacing)
        if self.ignored:
            sentences.append(f"Ignored columns: {', '.join(self.ignored)}.")
        if self.time_zone:
            sentences.append(f"Times without an offset were read as {self.time_zone}.")
        return " ".join(sentences)

"""What a file would store, as the page, a dry run and the API show it."""

from datetime import datetime

from reliability.schemas import ImportedOutcome
from selfmodel_common.api import Reply
from selfmodel_common.shared.text import counted, shorten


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

    @classmethod
    def of(cls, outcome: ImportedOutcome) -> "PreviewRow":
        return cls(
            domain=outcome.domain,
            result="voided" if outcome.voided else "success" if outcome.success else "failure",
            occurred_at=outcome.occurred_at,
            task=outcome.task,
            lesson=shorten(outcome.lesson, 160),
        )

    def __str__(self) -> str:
        at = self.occurred_at.strftime("%F %T UTC") if self.occurred_at else "no date"
        return " | ".join(filter(None, [at, self.domain, self.result, self.task, self.lesson]))


class Preview(Reply):
    """What a file would store. It is filled in during reading, so a failed import still shows what was assumed."""

    format: str = ""
    encoding: str = ""
    time_zone: str = ""  # Empty if no time in the file needed a zone.
    run: str = ""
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
    new_domains: int = 0
    held: int = 0  # New rows whose failure text waits for approval.
    warnings: list[str] = []

    @property
    def duplicates(self) -> int:
        return self.rows - self.new

    @property
    def totals(self) -> str:
        return (
            f"{counted(self.rows, 'row')}: {self.successes:,} passed, {self.failures:,} failed, {self.voided:,} voided"
        )

    def notices(self) -> list[str]:
        """Return the lines that a command prints beside its result."""
        lines = [f"Warning: {warning}" for warning in self.warnings]
        lines += [f"Took {field} from “{self.columns[field]}”." for field in self.guessed]
        if self.run and self.new:
            lines.append(f"Run “{self.run}” has {self.totals}.")
        if self.held:
            lines.append("Its failure text reaches no prompt until a reviewer approves it.")
        return lines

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
        lines.append(f"{self.totals}. {self.new:,} new, {counted(self.duplicates, 'duplicate')}.")
        lines += [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([*lines, "This was a dry run. Nothing was stored."])

    def result(self, recorded: int) -> str:
        skipped = counted(self.rows - recorded, "duplicate")
        sentences = [f"Recorded {counted(recorded, 'outcome')}; {skipped} skipped."]
        if self.ignored:
            sentences.append(f"Ignored columns: {', '.join(self.ignored)}.")
        if self.time_zone:
            sentences.append(f"Times without an offset were read as {self.time_zone}.")
        return " ".join(sentences)

"""Reading and checking a whole file. Nothing here writes to the database."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import IO, Any

from django.utils import timezone

from reliability.imports.columns import Columns
from reliability.imports.duplicates import Duplicates
from reliability.imports.equal_rows import EqualRows
from reliability.imports.erased import Erased
from reliability.imports.formats.bundles import naming
from reliability.imports.formats.recognising import source_of
from reliability.imports.formats.source import Cells, Fault, Record, Source
from reliability.imports.options import ImportOptions
from reliability.imports.preview import Preview, PreviewRow, Warnings
from reliability.imports.rows import ReadRow, RowReader
from reliability.imports.side_effects import Effects
from reliability.imports.spool import Row, Spool
from reliability.models import Import
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.dates import find_day_first
from selfmodel_common.shared.text import counted, one_line, shorten

# Wraps the rows of one stage, given its name and, when known, their number.
Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_HEAD = 200  # How many records are read to match the columns.
_ROWS_SHOWN = 5
_MOST_FAULTS = 200
_AHEAD = "its time is in the future, so it counts as of now. Check the time zone."
_GUESSED_ENCODING = "The file is not UTF-8, and was read as Windows-1252. If its letters look wrong, name its encoding."


def silently(rows: Iterable[Any], stage: str, total: int | None) -> Iterable[Any]:
    return rows


class _PulsingFile(io.RawIOBase):
    """Calls `pulse` on each read, since a reader, such as a workbook's, may read a long way before its first record."""

    def __init__(self, file: IO[bytes], pulse: Callable[[], None]) -> None:
        self._file, self._pulse = file, pulse

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self._pulse()
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Reading:
    """One pass of checking a file. `pulse` is called every so often, however long a stage takes."""

    def __init__(
        self,
        file: IO[bytes],
        options: ImportOptions,
        agent_id: int | None,
        progress: Progress = silently,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self.file = io.BufferedReader(_PulsingFile(file, pulse))
        self.options, self.agent_id, self.progress, self.pulse = options, agent_id, progress, pulse
        self.zone = options.zone or timezone.get_current_timezone()
        self.preview = Preview()
        self._warnings = Warnings()

    def check(self) -> Preview:
        for _ in self.batches():
            pass
        return self.preview

    def batches(self, source: Source | None = None) -> Iterator[list[Row]]:
        """Yield all the rows in batches, in recording order. The preview is complete after the last batch."""
        preview, source = self.preview, source or self._source()
        erased = Erased(self.agent_id)
        preview.format, preview.encoding = source.format, source.encoding
        preview.run = erased.run(self.options.run or source.run)
        preview.is_from_tool = source.is_from_tool
        self._note_assumptions(source)
        with closing(Spool(one_run=bool(preview.run), pulse=self.pulse)) as spool:
            preview.rows = spool.fill(self._rows_of_parts(source))
            preview.faults, now = list(source.faults)[:_MOST_FAULTS], timezone.now()
            if preview.run:
                preview.run_at = spool.time_as_one_run(now)
                for shown in preview.first_rows:
                    shown.occurred_at = shown.occurred_at and preview.run_at
            duplicates = Duplicates(
                self.agent_id,
                spool.scratch,
                self._warnings,
                erased,
                tool_ids=source.is_from_tool,
                one_run=bool(preview.run),
            )
            effects = Effects(self.agent_id, self.options, preview, self.zone)
            equal_rows, add, doubt = EqualRows(self.agent_id, spool, preview, self.zone), self.options.add, ""
            if add is True or not preview.run:  # Otherwise the file takes the place of its run's equal rows.
                doubt = equal_rows.settle(add=add is True)
            for batch in map(erased.rows, map(equal_rows.renamed, spool.in_order(now))):
                repeated = duplicates.settle_ids(batch, effects.domain_ids(batch))
                effects.add(batch, repeated)
                for row, sample_id in zip(batch, repeated, strict=True):
                    if sample_id is None:
                        preview.count_new(row.outcome)
                self.pulse()
                yield batch
            if preview.run and preview.new and duplicates.in_another_run:
                raise InvalidRequest(duplicates.in_another_run)
            effects.finish(spool, "" if add else doubt)
        preview.amendments = duplicates.amendments
        if preview.is_empty and preview.known_runs:  # The run's earlier results must not pass for this file's.
            preview.faults = [Fault("Its latest file has no results.")]
        elif preview.is_empty:
            self._warnings.add("The file has no rows.")
        preview.warnings = self._warnings.sentences()

    def _source(self) -> Source:
        """A file that release 2 took as plain rows is read in that way again, so that they are known as duplicates."""
        source = source_of(self.file, self.options)
        older = Import.objects.filter(agent=self.agent_id or 0, state=Import.State.DONE, stored_at=None)
        if source.plain and older.exists():
            trial = Reading(self.file, self.options, self.agent_id, pulse=self.pulse)
            with suppress(InvalidRequest):
                if list(map(len, trial.batches(source.plain))) and not trial.preview.new:
                    return source.plain
        return source

    def _note_assumptions(self, source: Source) -> None:
        if source.encoding and not self.options.encoding:
            self.preview.encoding = {"cp1252": "Windows-1252"}.get(codecs.lookup(source.encoding).name, "")
            if self.preview.encoding:
                self._warnings.add(_GUESSED_ENCODING)
            else:
                self.preview.encoding = source.encoding.upper().removesuffix("-SIG")
        for remark in source.remarks:
            self._warnings.add(remark)

    def _rows_of_parts(self, source: Source) -> Iterator[ReadRow]:
        for part in source.parts or [source]:
            with naming(part.name):
                yield from self._rows(part)

    def _rows(self, source: Source) -> Iterator[ReadRow]:
        columns = self._matched_columns(source)
        reader = RowReader(source, columns, self.options, self.zone, self._warnings)
        soon = timezone.now() + timedelta(minutes=1)
        for record, cells in self._records(source, columns, reader):
            if row := reader.read(record, cells):
                yield self._counted(row, soon)
        self._show(columns)
        if reader.odd_values:
            self.preview.odd_values = dict(reader.odd_values.most_common())
            odd = [
                f"{f'“{text}”' if text else 'a blank'} ({counted(n, 'row')})" for text, n in reader.odd_values.items()
            ]
            where = f"{reader.first_odd_place}, column {columns.name_of('success')}"
            raise InvalidRequest(f"{where}: what does each of these mean? {_listed(odd)}.", field="value")
        self.preview.time_zone = str(self.zone) if reader.used_zone else ""
        if self.preview.first_rows:
            self._refuse_unfound(columns, columns.unfound)

    def _records(self, source: Source, columns: Columns, reader: RowReader) -> Iterator[tuple[Record, Cells]]:
        """Yield each record with its fields. At the first date that may need it, find whether the day comes first."""
        done = 0
        with closing(source.records()) as records:
            for record in self._stage(records, "Checking"):
                cells = columns.values(record)
                if reader.day_first is None and not _is_blank_or_iso(cells.get("occurredAt")):
                    break
                yield record, cells
                done += 1
            else:
                return
        with closing(source.records()) as records:
            dated = map(columns.values, self._stage(records, "Reading dates"))
            reader.day_first = find_day_first(str(values.get("occurredAt")) for values in dated)
        with closing(source.records()) as records:
            for record in islice(self._stage(records, "Checking"), done, None):
                yield record, columns.values(record)

    def _matched_columns(self, source: Source) -> Columns:
        with closing(source.records()) as records:
            columns = Columns(source, islice(records, _HEAD), self.options)
        with closing(source.records()) as records:
            fields = {field for record in islice(records, _HEAD) for field in columns.values(record)}
        self._show(columns)
        if columns.unread_date:
            self._warnings.add(f"“{columns.unread_date}” was not taken for the time: its first value is no date.")
        for why in columns.of_other_kind.values():
            self._warnings.add(why)
        if not columns.offered:
            return columns
        self._refuse_unfound(columns, [field for field in columns.unfound if field in ("domain", "success")])
        if "success" not in fields and (len(columns.results) > 1 or not source.is_from_tool):
            question = "Which scorer decides?" if source.is_from_tool else "Which column has the result?"
            raise InvalidRequest(f"{question} It has: {_listed(columns.results or columns.offered)}.", field="success")
        if "domain" not in fields and not self.options.domain:
            raise InvalidRequest(f"What is the domain? Its columns are: {_listed(columns.offered)}.", field="domain")
        return columns

    def _refuse_unfound(self, columns: Columns, fields: list[str]) -> None:
        for field in fields:
            if source := self.options.columns.get(field):
                raise InvalidRequest(f"No row has “{source}”, for {field}. There are: {_listed(columns.offered)}.")

    def _show(self, columns: Columns) -> None:
        preview = self.preview
        preview.columns, preview.offered, preview.ignored = dict(columns.used), columns.offered, list(columns.ignored)
        preview.guessed = [
            each for each in columns.guessed if each in columns.used and each not in self.options.columns
        ]

    def _stage(self, records: Iterable[Record], name: str) -> Iterator[Record]:
        for record in self.progress(records, name, None):
            self.pulse()
            yield record

    def _counted(self, row: ReadRow, soon: datetime) -> ReadRow:
        preview, outcome = self.preview, row.outcome
        if len(preview.first_rows) < _ROWS_SHOWN:
            preview.first_rows.append(PreviewRow.of(outcome))
        if outcome.voided:
            preview.voided += 1
        elif outcome.success:
            preview.successes += 1
        else:
            preview.failures += 1
        if outcome.occurred_at and outcome.occurred_at > soon:
            self._warnings.add_row(row.place, _AHEAD)
        return row


def _is_blank_or_iso(date: object) -> bool:
    try:
        return not date or bool(datetime.fromisoformat(str(date)))
    except ValueError:
        return False


def _listed(names: Iterable[str]) -> str:
    return shorten(one_line(", ".join(names)), 600)

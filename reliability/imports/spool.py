"""Giving a file's outcomes their ids and their order, on disk, so that any file imports in constant memory."""

import hashlib
import pickle
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from reliability.imports.rows import ReadRow
from reliability.recording.runs import place_in_run
from reliability.schemas import ImportedOutcome
from selfmodel_common.names import key_of

_UNDATED = float("inf")
_READINGS = ("", "_2", "_1")  # The endings of the tables and columns for this release, release 2 and release 1.

# A row with a time is identified by its content, so overlapping files add it once. A row with no time could be an equal
# result from another day, so it is identified by this file and its number in the file.
_MADE_UP_IDS = """
    INSERT INTO {table} SELECT number, CASE WHEN {at} < :undated
        THEN 'row-' || {content} || '-' || row_number() OVER (PARTITION BY {content} ORDER BY number)
        ELSE 'file-' || :file || '-' || (row_number() OVER (ORDER BY {at}, number) - 1) END
    FROM rows"""
_PLACES_IN_RUNS = """
    INSERT INTO places SELECT number, min(number) OVER (PARTITION BY run),
        place_in_run(row_number() OVER (PARTITION BY run, kind ORDER BY number), count(*) OVER (PARTITION BY run, kind))
    FROM rows WHERE run != ''"""
_IN_ORDER = """
    SELECT place, outcome, ids.id, ids_2.id, ids_1.id FROM (
        SELECT number FROM rows LEFT JOIN places USING (number)
        ORDER BY CASE WHEN NOT :one_run THEN at END, coalesce(run_start, number), share, kind, number LIMIT -1
    ) CROSS JOIN outcomes USING (number)
    LEFT JOIN ids USING (number) LEFT JOIN ids_2 USING (number) LEFT JOIN ids_1 USING (number)"""


class Row(NamedTuple):
    place: str
    outcome: ImportedOutcome
    has_own_id: bool
    own_time: datetime | None
    files_time: datetime | None  # The latest time in the file, which a row gets if the file is taken as one run.
    # The ids that earlier releases would have given the row, if those differ.
    release_2_id: str
    release_1_id: str


class Spool:
    """A temporary SQLite database that sorts a file's rows and makes up missing ids.

    With `one_run`, every row is ordered as part of a run. Otherwise the rows that share a run and a time are.
    """

    def __init__(self, *, one_run: bool, pulse: Callable[[], None]) -> None:
        self.scratch = sqlite3.connect("")  # A private file that is gone once closed.
        self.scratch.create_function("place_in_run", 2, place_in_run)
        self.scratch.set_progress_handler(pulse, 1_000_000)
        self.scratch.executescript(
            """CREATE TABLE rows (
                number INTEGER PRIMARY KEY, at, content, at_2, content_2, at_1, content_1, run, kind
            );
            CREATE TABLE outcomes (number INTEGER PRIMARY KEY, place, outcome);
            CREATE TABLE ids (number INTEGER PRIMARY KEY, id);
            CREATE TABLE ids_2 (number INTEGER PRIMARY KEY, id);
            CREATE TABLE ids_1 (number INTEGER PRIMARY KEY, id);
            CREATE TABLE places (number INTEGER PRIMARY KEY, run_start, share)"""
        )
        self.pulse, self._one_run = pulse, one_run
        self._files = [hashlib.blake2b(digest_size=16) for _ in _READINGS]
        self._lacks_ids = False
        self._latest: datetime | None = None

    def close(self) -> None:
        self.scratch.close()

    def fill(self, rows: Iterable[ReadRow]) -> int:
        number = 0
        for number, (place, outcome, *contents) in enumerate(rows, 1):
            self._lacks_ids |= not outcome.id
            values: list[object] = [number]
            for file, content in zip(self._files, contents, strict=True):
                digest, at = content or ("", outcome.occurred_at)
                file.update((digest or outcome.id).encode())
                values += (at.timestamp() if at else _UNDATED, digest)
            if outcome.occurred_at:
                self._latest = max(outcome.occurred_at, self._latest or outcome.occurred_at)
            # An export, which says whether each row is undated, has its runs in order already.
            in_run = outcome.run and (self._one_run or "undated" not in outcome.model_fields_set)
            kind = f"{key_of(outcome.domain)}{outcome.success}{outcome.voided}" if in_run else ""
            values += (f"{key_of(outcome.run)}{self._one_run or values[1]}" if in_run else "", kind)
            self.scratch.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            self.scratch.execute("INSERT INTO outcomes VALUES (?, ?, ?)", [number, place, pickle.dumps(outcome)])
        return number

    def time_as_one_run(self, now: datetime) -> datetime:
        return min(self._latest or now, now)

    def having(self, digests: Collection[str]) -> set[str]:
        """Return those of the digests that are some row's, as any release would read it."""
        rows = self.scratch.execute("SELECT content, content_2, content_1 FROM rows") if digests else ()
        return {digest for row in rows for digest in row if digest in digests}

    def in_order(self, now: datetime) -> Iterator[Row]:
        """Yield the rows oldest first, then in file order. A row with no usable time gets one and is marked undated."""
        self._make_up_ids()
        self.scratch.execute(_PLACES_IN_RUNS)
        for place, pickled, new_id, id_2, id_1 in self.scratch.execute(_IN_ORDER, {"one_run": self._one_run}):
            outcome: ImportedOutcome = pickle.loads(pickled)
            has_own_id, own_time = bool(outcome.id), outcome.occurred_at
            if self._one_run:
                outcome.occurred_at, outcome.undated = self.time_as_one_run(now), True
            elif not outcome.occurred_at or outcome.occurred_at > now:
                outcome.occurred_at, outcome.undated = now, True
            outcome.id = outcome.id or new_id
            former_ids = ["" if has_own_id or each == new_id else each or "" for each in (id_2, id_1)]
            yield Row(place, outcome, has_own_id, own_time, self._latest, *former_ids)

    def _make_up_ids(self) -> None:
        files = {ending: file.hexdigest() for ending, file in zip(_READINGS, self._files, strict=True)}
        if self._one_run:
            del files["_1"]  # Release 1 had no runs.
        for ending, file in files.items() if self._lacks_ids else ():
            if not ending or file != files[""]:
                statement = _MADE_UP_IDS.format(table=f"ids{ending}", at=f"at{ending}", content=f"content{ending}")
                self.scratch.execute(statement, {"file": file, "undated": _UNDATED})

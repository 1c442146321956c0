"""Giving a file's outcomes their ids and their order, on disk, so that any file imports in constant memory."""

import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from reliability.imports.checked import joined, pack, unpack
from reliability.imports.rows import ReadRow
from reliability.recording.runs import place_in_run
from reliability.schemas import MAX_BATCH, ImportedOutcome
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import one_line

_UNDATED = float("inf")
_WRITTEN_AT_ONCE = 200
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
_SHARED_STEMS = "INSERT INTO shared SELECT stem FROM rows WHERE stem NOT NULL GROUP BY stem HAVING count(*) > 1"
_IN_ORDER = """
    SELECT packed, stem IN shared, ids.id, ids_2.id, ids_1.id FROM (
        SELECT number, stem FROM rows LEFT JOIN places USING (number)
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
    may_recur: bool  # Another row of the file has its own id, or one that Selfmodel may have made of that id.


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
                number INTEGER PRIMARY KEY, at, content, at_2, content_2, at_1, content_1, run, kind, stem
            );
            CREATE TABLE outcomes (number INTEGER PRIMARY KEY, packed);
            CREATE TABLE shared (stem INTEGER PRIMARY KEY);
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
        count, numbered = 0, enumerate(rows, 1)
        while some := list(islice(numbered, _WRITTEN_AT_ONCE)):
            count += len(some)
            keys = [self._keys(number, row) for number, row in some]
            self.scratch.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", keys)
            packed = [(number, pack(row.place, row.outcome)) for number, row in some]
            self.scratch.executemany("INSERT INTO outcomes VALUES (?, ?)", packed)
            for file, column in zip(self._files, (2, 4, 6), strict=True):  # Each reading's digest.
                named = [own[column] or row.outcome.id for own, (_, row) in zip(keys, some, strict=True)]
                file.update("".join(named).encode())
            times = [row.outcome.occurred_at for _, row in some]
            self._latest = max(filter(None, [self._latest, *times]), default=None)
        return count

    def _keys(self, number: int, row: ReadRow) -> tuple[Any, ...]:
        """Return the values by which the row is sorted and identified."""
        outcome, run, kind = row.outcome, "", ""
        at = outcome.occurred_at.timestamp() if outcome.occurred_at else _UNDATED
        # An export, which says whether each row is undated, has its runs in order already.
        if outcome.run and (self._one_run or "undated" not in outcome.model_fields_set):
            run = f"{key_of(outcome.run)}{self._one_run or at}"
            kind = f"{key_of(outcome.domain)}{outcome.success}{outcome.voided}"
        if not (row.content and row.in_release_2 and row.in_release_1):
            return number, at, "", at, "", at, "", run, kind, _stem(outcome.id)
        self._lacks_ids = True
        contents = at, row.content.digest, at, row.in_release_2.digest
        return number, *contents, at if row.in_release_1.at else _UNDATED, row.in_release_1.digest, run, kind, None

    def time_as_one_run(self, now: datetime) -> datetime:
        return min(self._latest or now, now)

    def having(self, digests: Collection[str]) -> set[str]:
        """Return those of the digests that are some row's, as any release would read it."""
        rows = self.scratch.execute("SELECT content, content_2, content_1 FROM rows") if digests else ()
        return {digest for row in rows for digest in row if digest in digests}

    def in_order(self, now: datetime) -> Iterator[list[Row]]:
        """Yield batches of the rows, oldest first and then in file order.

        A row with no usable time gets one and is marked undated.
        """
        self._make_up_ids()
        self.scratch.execute(_PLACES_IN_RUNS)
        self.scratch.execute(_SHARED_STEMS)
        ordered = self.scratch.execute(_IN_ORDER, {"one_run": self._one_run})
        while some := ordered.fetchmany(MAX_BATCH):
            rows, checked = [], unpack(joined([each[0] for each in some]))
            for (place, outcome), (_, may_recur, new_id, id_2, id_1) in zip(checked, some, strict=True):
                has_own_id, own_time = bool(outcome.id), outcome.occurred_at
                if self._one_run or not own_time or own_time > now:
                    outcome.occurred_at = self.time_as_one_run(now) if self._one_run else now
                    outcome.undated = True
                former_ids = "", ""
                if not has_own_id:
                    outcome.id = new_id
                    former_ids = id_2 if id_2 and id_2 != new_id else "", id_1 if id_1 and id_1 != new_id else ""
                rows.append(Row(place, outcome, has_own_id, own_time, self._latest, *former_ids, bool(may_recur)))
            yield rows

    def _make_up_ids(self) -> None:
        files = {ending: file.hexdigest() for ending, file in zip(_READINGS, self._files, strict=True)}
        if self._one_run:
            del files["_1"]  # Release 1 had no runs.
        for ending, file in files.items() if self._lacks_ids else ():
            if not ending or file != files[""]:
                statement = _MADE_UP_IDS.format(table=f"ids{ending}", at=f"at{ending}", content=f"content{ending}")
                self.scratch.execute(statement, {"file": file, "undated": _UNDATED})


def _stem(own_id: str) -> int:
    """Return a number that an id shares with each id that `Duplicates` may make of it, by adding "@…" and cutting."""
    return hash(one_line(own_id.partition("@")[0])[:200])

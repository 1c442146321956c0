"""Telling a repeated row from another file's equal row, where rows have a date but no id and no time of day.

Such a row is known to be a repeat only if this file holds all of an earlier file that had it.
"""

from array import array
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import chain, islice

from django.db.models import Q, QuerySet

from reliability.imports.preview import Preview
from reliability.imports.spool import Row, Spool
from reliability.models import Import, Repeat, Sample
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import counted, shorten
from selfmodel_common.sql.statements import id_list

_ZONES_APART = timedelta(days=2)
_AT_ONCE = 5000
_DATED = "FROM rows WHERE content != '' AND at < 9e999"
_SAMPLE = "(SELECT ? AS sample, ? AS id, ? AS import)"
# The id of a row is "row-", the 32 characters of its content, "-", and its number among the file's equal rows.
_TABLES = f"""
    CREATE TABLE own (content PRIMARY KEY, copies, is_date) WITHOUT ROWID;
    INSERT INTO own SELECT content, count(*), is_date(at) {_DATED} GROUP BY content;
    CREATE TABLE equal (sample INTEGER PRIMARY KEY, id, content, import, known);
    CREATE TABLE reported (sample INTEGER PRIMARY KEY, content);
    CREATE TABLE renamed (id PRIMARY KEY, new_id) WITHOUT ROWID"""
# Release 1 kept no record of its files, so its rows are taken for repeats.
_ADD_EQUAL = f"""
    INSERT INTO equal SELECT sample, id, content, import, CASE WHEN import IS NULL THEN 0 END
    FROM {_SAMPLE} JOIN own ON content = substr(id, 5, 32) AND is_date"""
_ADD_REPORTED = f"INSERT OR IGNORE INTO reported SELECT sample, substr(id, 5, 32) FROM {_SAMPLE} WHERE id GLOB 'row-*'"
_IN_DOUBT = """
    SELECT sum(doubts), max(import) FROM (
        SELECT min(copies, count(*)) - count(known) AS doubts, max(CASE WHEN known IS NULL THEN import END) AS import
        FROM equal JOIN own USING (content) GROUP BY content
    ) WHERE doubts > 0"""
_NOT_HELD = """
    SELECT 1 FROM reported LEFT JOIN own USING (content) GROUP BY content HAVING count(*) > coalesce(copies, 0)"""
# Each copy of a row takes the id of a stored row that it repeats, or else a number that no equal row has.
_RENAME = """
    WITH repeated AS (
        SELECT id, content, row_number() OVER (PARTITION BY content ORDER BY known IS NULL, known, sample) AS number
        FROM equal WHERE known NOT NULL OR NOT :add
    ), taken AS (
        SELECT content, max(CAST(substr(id, 38) AS INTEGER)) AS last, sum(known NOT NULL OR NOT :add) AS repeats
        FROM equal GROUP BY content
    ), copies AS (
        SELECT content, row_number() OVER (PARTITION BY content) AS number FROM rows WHERE content IN (
            SELECT content FROM equal GROUP BY content
            HAVING count(known) < count(*) OR min(known) < max(known) OR max(CAST(substr(id, 38) AS INTEGER)) > count(*)
        )
    )
    INSERT INTO renamed
    SELECT 'row-' || content || '-' || number, coalesce(id, 'row-' || content || '-' || (last + number - repeats))
    FROM copies JOIN taken USING (content) LEFT JOIN repeated USING (content, number)"""


class EqualRows:
    def __init__(self, agent_id: int | None, spool: Spool, preview: Preview, zone: tzinfo) -> None:
        self._spool, self._scratch, self._preview, self._zone = spool, spool.scratch, preview, zone
        self._agent_id, self._renames = agent_id, False
        self._samples = Sample.objects.filter(agent=agent_id or 0, external_id__startswith="row-")

    def settle(self, *, add: bool) -> str:
        """Work out which stored rows the file repeats. Those in doubt are repeats too, unless it is to `add` them.

        Return the question to ask, or "" if none is in doubt.
        """
        if not (self._agent_id and self._has_dates() and (stored := _ids_of(self._of_same_days()))):
            return ""
        self._scratch.create_function("is_date", 1, self._is_date)
        self._scratch.executescript(_TABLES)
        self._insert(_ADD_EQUAL, stored)
        doubts, import_id = self._scratch.execute(_IN_DOUBT).fetchone()
        for rank, earlier in enumerate(self._files_it_may_hold() if doubts else ()):
            if self._holds(earlier):
                self._scratch.execute(
                    "UPDATE equal SET known = ? WHERE known IS NULL AND sample IN (SELECT sample FROM reported)", [rank]
                )
                doubts, import_id = self._scratch.execute(_IN_DOUBT).fetchone()
                if not doubts:
                    break
        self._scratch.execute(_RENAME, {"add": add})
        self._renames = bool(self._scratch.execute("SELECT 1 FROM renamed").fetchone())
        if not doubts:
            return ""
        name = Import.objects.filter(pk=import_id).values_list("file_name", flat=True).first()
        return (
            f"This file shares {counted(doubts, 'row')} with an earlier one, “{shorten(name or 'A file', 60)}”. With "
            "dates alone, nothing tells whether that is the same work, or other work on the same day."
        )

    def renamed(self, rows: list[Row]) -> list[Row]:
        for row in rows if self._renames else ():
            found = self._scratch.execute("SELECT new_id FROM renamed WHERE id = ?", [row.outcome.id]).fetchone()
            if found and not row.has_own_id:
                row.outcome.id = found[0]
        return rows

    def _is_date(self, at: float) -> bool:
        return datetime.fromtimestamp(at, self._zone).time() == time()

    def _has_dates(self) -> bool:
        """In a log of times, a row at midnight has a time like any other."""
        first = [self._is_date(at) for (at,) in self._scratch.execute(f"SELECT at {_DATED} LIMIT 200")]
        return 0 < len(first) <= 2 * sum(first)

    def _of_same_days(self) -> QuerySet[Sample]:
        if self._preview.run:  # Its rows were all stored under one time.
            return self._samples.filter(run__key=key_of(self._preview.run))
        first, last = self._scratch.execute(f"SELECT min(at), max(at) {_DATED}").fetchone()
        now = datetime.now(UTC).timestamp()  # A day in the future was stored as of its import.
        start, end = (datetime.fromtimestamp(min(at, now), UTC) for at in (first, last))
        return self._samples.filter(occurred_at__range=(start - _ZONES_APART, end + _ZONES_APART))

    def _files_it_may_hold(self) -> list[int]:
        """Return their imports, the longest first, since that is most likely the one that has grown into this file."""
        first, last = self._scratch.execute("SELECT min(sample), max(sample) FROM equal").fetchone()
        owners = [pk for (pk,) in self._scratch.execute("SELECT DISTINCT import FROM equal WHERE import NOT NULL")]
        repeats = Repeat.objects.filter(first__lte=last, last__gte=first)
        shared = Import.objects.filter(Q(pk__in=owners) | Q(pk__in=repeats.values("of")))
        shorter = shared.filter(agent=self._agent_id, total__lte=self._preview.rows)
        return list(shorter.order_by("-total", "-id").values_list("id", flat=True))

    def _holds(self, import_id: int) -> bool:
        ranges = list(Repeat.objects.filter(of=import_id, amends=False).values_list("first", "last"))
        repeated = chain.from_iterable(range(first, last + 1) for first, last in ranges)
        self._scratch.execute("DELETE FROM reported")
        self._insert(_ADD_REPORTED, chain(_ids_of(Sample.objects.filter(imported_in=import_id)), repeated))
        return not self._scratch.execute(_NOT_HELD).fetchone()

    def _insert(self, statement: str, sample_ids: Iterable[int]) -> None:
        """Each query ends before the pulse, which writes: on SQLite, a write fails under a read that is still open."""
        rows, ids = Sample.objects.values_list("id", "external_id", "imported_in"), iter(sample_ids)
        while some := list(islice(ids, _AT_ONCE)):
            self._scratch.executemany(statement, list(rows.filter(pk__in=id_list(some))))
            self._spool.pulse()


def _ids_of(samples: QuerySet[Sample]) -> Sequence[int]:
    return array("q", samples.values_list("id", flat=True).iterator(_AT_ONCE))

"""Sorting a file's outcomes by time on disk, so that any file imports in order and in constant memory."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import starmap

from reliability.files.rows import ReadRow
from reliability.schemas import ImportedOutcome


class Spool:
    def __init__(self) -> None:
        self.scratch = sqlite3.connect("")  # A private file that is gone once closed.
        self.scratch.execute("CREATE TABLE spool (at, line, content, outcome)")
        self.whole_file = hashlib.blake2b(digest_size=16)

    def close(self) -> None:
        self.scratch.close()

    def fill(self, rows: Iterable[ReadRow]) -> int:
        return self.scratch.executemany("INSERT INTO spool VALUES (?, ?, ?, ?)", starmap(self._row, rows)).rowcount

    def _row(self, line: int, outcome: ImportedOutcome, content: str) -> tuple[float, int, str, bytes]:
        self.whole_file.update((content or outcome.id).encode())
        at = outcome.occurred_at.timestamp() if outcome.occurred_at else float("inf")
        return at, line, content, pickle.dumps(outcome)

    def in_order(self) -> Iterator[tuple[int, ImportedOutcome]]:
        """Oldest first, then in file order, each with an id.

        A row with a time is known by its content, so overlapping files add it once. A row with no time could be
        another day's equal result, so it is known only as a part of this very file.
        """
        rows = self.scratch.execute(
            """SELECT line, content, row_number() OVER (PARTITION BY content ORDER BY line), outcome
            FROM spool ORDER BY at, line"""
        )
        file_id = self.whole_file.hexdigest()
        for place, (line, content, repeat, pickled) in enumerate(rows):
            outcome: ImportedOutcome = pickle.loads(pickled)
            if content:
                outcome.id = f"row-{content}-{repeat}" if outcome.occurred_at else f"file-{file_id}-{place}"
            yield line, outcome

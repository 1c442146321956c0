"""An import's file and checked rows, kept in the database so that any server can carry on with them."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from django.db.models import QuerySet

from inventory.agents.leases import Lease, LeaseLost
from inventory.agents.pacing import Pacer
from reliability.imports.checked import CheckedRow, joined, pack, unpack
from reliability.imports.spool import Row
from reliability.models import Import, ImportPiece

MOST_ROWS = 4000
_FILE_PIECE = 1024 * 1024
_DROPPED_AT_ONCE = 20


def keep_file(lease: Lease[Import], file: IO[bytes]) -> None:
    file.seek(0)
    start, pacer = 0, Pacer(lease.job.lock_id)
    while data := file.read(_FILE_PIECE):
        _keep(lease, pacer, ImportPiece(is_rows=False, start=start, data=zlib.compress(data, 1)))
        start += len(data)


def keep_rows(lease: Lease[Import], batches: Iterator[Sequence[Row]]) -> None:
    start, pacer = 0, Pacer(lease.job.lock_id)
    for rows in _in_pieces(batches):
        _keep(lease, pacer, ImportPiece(is_rows=True, start=start, data=zlib.compress(joined(rows), 1)))
        start += len(rows)


def _in_pieces(batches: Iterator[Sequence[Row]]) -> Iterator[list[bytes]]:
    """Put short rows in longer pieces, since a piece is the most that one commit stores."""
    rows: list[bytes] = []
    for batch in batches:
        rows += [pack(row.place, row.outcome) for row in batch]
        if len(rows) >= MOST_ROWS or sum(map(len, rows)) > _FILE_PIECE:
            yield rows
            rows = []
    if rows:
        yield rows


def _keep(lease: Lease[Import], pacer: Pacer, piece: ImportPiece) -> None:
    def step(size: int) -> None:
        lease.write()
        lease.job.pieces.create(is_rows=piece.is_rows, start=piece.start, data=piece.data)

    pacer.turn(step)


@contextmanager
def kept_file(job: Import) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        for _, data in _unpacked(job.pieces.filter(is_rows=False)):
            file.write(data)
        yield file


def kept_rows(job: Import, first: int) -> Iterator[list[CheckedRow]]:
    """Yield the checked rows in batches, starting at row number `first`."""
    pieces = job.pieces.filter(is_rows=True)
    begun = pieces.filter(start__lte=first).order_by("-start").values_list("start", flat=True).first() or 0
    for start, data in _unpacked(pieces.filter(start__gte=begun)):
        yield unpack(data)[max(0, first - start) :]


def _unpacked(pieces: QuerySet[ImportPiece]) -> Iterator[tuple[int, bytes]]:
    for start in list(pieces.order_by("start").values_list("start", flat=True)):
        data = pieces.filter(start=start).values_list("data", flat=True).first()
        if data is None:
            raise LeaseLost
        yield start, zlib.decompress(data)


def drop_pieces(lease: Lease[Import], *, rows_only: bool = False) -> None:
    pieces = lease.job.pieces.filter(is_rows=True) if rows_only else lease.job.pieces.all()
    pacer = Pacer(lease.job.lock_id)

    def step(size: int) -> None:
        lease.write()
        pieces.filter(pk__in=list(pieces.values_list("id", flat=True)[:_DROPPED_AT_ONCE])).delete()

    while pieces.exists():
        pacer.turn(step)

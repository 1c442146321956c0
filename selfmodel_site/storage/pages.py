"""Zeroing the unused bytes inside the pages of SQLite's file, as laid out in sqlite.org/fileformat2.html.

`secure_delete` zeroes what is deleted, but a page that is split keeps copies of the rows that have moved away. Only
VACUUM would clear those, and it holds the write lock for as long as it takes to copy the database. SQLite never reads
the bytes that are written here, so a write that is cut off does no harm.
"""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from struct import unpack_from
from typing import BinaryIO

_IN_A_TREE = {1, 5}  # What the pointer map calls a root page, and any other page of a table or an index.
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # By the first byte of such a page.
_ENTRY_SIZE = 5


class Pages:
    """The file of a database with `auto_vacuum`, whose pointer maps say what each page is. It lasts for one turn."""

    def __init__(self, path: str, count: int) -> None:
        self._file, self._count = _kept_open(path, Path(path).stat().st_ino), count
        size, reserved = unpack_from(">H2xB", self._read(16, 5))
        self._size = 65536 if size == 1 else size
        self._per_map = (self._size - reserved) // _ENTRY_SIZE

    def maps(self) -> list[int]:
        return list(range(2, self._count + 1, self._per_map + 1))

    def clear(self, map_number: int) -> None:
        """Clear the pages that follow this pointer map."""
        kinds = self._read((map_number - 1) * self._size, self._per_map * _ENTRY_SIZE)[::_ENTRY_SIZE]
        for number, kind in zip(range(map_number + 1, self._count + 1), kinds, strict=False):
            if kind in _IN_A_TREE:
                page = self._read(offset := (number - 1) * self._size, self._size)
                for start, end in list(_unused(page)):
                    if page[start:end] != (zeroes := bytes(end - start)):
                        self._file.seek(offset + start)
                        self._file.write(zeroes)

    def flush(self) -> None:
        os.fsync(self._file.fileno())

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


def _unused(page: bytes) -> Iterator[tuple[int, int]]:
    """Yield the gap between the pointers and the cells, and the inside of each free block among the cells."""
    kind, block, cells, content = unpack_from(">BHHH", page)
    start, end = _HEADER_SIZES[kind] + 2 * cells, content or 65536
    while True:
        if not start <= end <= len(page) or 0 < block < end:
            raise ValueError("A page of the database is damaged.")
        yield start, end
        if not block:
            return
        following, size = unpack_from(">HH", page, block)
        start, end, block = block + 4, block + size, following


@cache
def _kept_open(path: str, inode: int) -> BinaryIO:
    """Open the file for good. Closing it would drop every lock that SQLite holds on it in this process."""
    return open(os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0)), "r+b", buffering=0, closefd=False)

"""Giving SQLite's free pages back to the disk, and clearing the old copies of rows from its file and its log."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from django.db import connection

from selfmodel_site.storage.pages import Pages
from selfmodel_site.storage.sqlite_file import make_shrinkable, sqlite_file
from selfmodel_site.storage.turns import TURN, Turns, turns_at

_PATIENCE = 60  # Seconds for which a long read may keep us from a turn.
_WORTH_GIVING_BACK = 256  # Pages, or a megabyte. New rows soon fill fewer.
_MOST_PAGES = 2000  # In one commit.


class OldCopiesStay(Exception):
    """The message tells the admin what to do."""


def give_space_back() -> None:
    if path := sqlite_file():
        with connection.cursor() as cursor:
            cursor.execute("SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum")
            is_worth_it = any(free >= _WORTH_GIVING_BACK for (free,) in cursor.fetchall())
        if is_worth_it:
            shrink(path)


def shrink(path: str) -> None:
    """Cut the free pages off the file. If a long read or write is in the way, leave the rest for next time."""
    with turns_at(path) as turns:
        while turns.pragma("freelist_count"):
            if not turns.take(partial(_cut_some, turns)):
                return
        turns.empty_log()  # The file itself gets shorter at a checkpoint.


def clear_old_copies(path: str) -> Iterator[int]:
    """Leave nothing in the file and its log but the rows as they now are. It yields between its turns."""
    if not make_shrinkable(path):
        raise OldCopiesStay("SQLite's file must be rewritten once. Make room for two copies of it, and restart.")
    with turns_at(path) as turns:
        maps: list[int] = []

        def cut() -> None:
            if _cut_some(turns):
                maps.extend(Pages(path, turns.pragma("page_count")).maps())

        def sweep() -> None:
            pages, deadline = Pages(path, turns.pragma("page_count")), time.monotonic() + TURN
            # From the end, since shrinking moves a page toward the start with its unused bytes.
            while maps and time.monotonic() < deadline:
                pages.clear(maps.pop())
            pages.flush()

        while not maps:
            yield from _until(partial(turns.take, cut))
        while maps:
            yield from _until(partial(turns.take, sweep))
        yield from _until(turns.empty_log)


def _cut_some(turns: Turns) -> bool:
    """Return whether that left no free page."""
    deadline = time.monotonic() + TURN
    for _ in range(_MOST_PAGES):
        if not turns.pragma("freelist_count"):
            return True
        turns.pragma("incremental_vacuum(1)")
        if time.monotonic() > deadline:
            break
    return False


def _until(succeeds: Callable[[], bool]) -> Iterator[int]:
    deadline = time.monotonic() + _PATIENCE
    yield 0
    while not succeeds():
        if time.monotonic() > deadline:
            raise OldCopiesStay("A long read, such as a backup, keeps old copies in SQLite's files.")
        yield 0

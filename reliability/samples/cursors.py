"""Paging through samples by position, which costs the same on the last page as on the first."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from reliability.models import Position, Sample
from reliability.samples.ordering import Samples, newest_first, oldest_first
from selfmodel_common.errors import InvalidRequest

_EPOCH = datetime(1800, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
OLDEST = "0-0"


def cursor_at(position: Position) -> str:
    return f"{(position[0] - _EPOCH) // _TICK}-{position[1]}"


def position_at(cursor: str) -> Position:
    if not (parts := re.fullmatch(r"([0-9]{1,17})-([0-9]{1,18})", cursor)):
        raise InvalidRequest("This is not a cursor that a page of samples gave.", field="cursor")
    return _EPOCH + int(parts[1]) * _TICK, int(parts[2])


@dataclass(frozen=True)
class CursorPage:
    samples: list[Sample]  # Newest first.
    older: str | None
    newer: str | None


def page_of(samples: Samples, *, size: int, before: str = "", after: str = "") -> CursorPage:
    """The samples just before one cursor or just after one; with neither, the newest."""
    if after:
        found = list(oldest_first(samples, position_at(after))[: size + 1])
        shown, has_older, has_newer = found[:size][::-1], after != OLDEST, len(found) > size
    else:
        found = list(newest_first(samples, position_at(before) if before else None)[: size + 1])
        shown, has_older, has_newer = found[:size], len(found) > size, bool(before)
    return CursorPage(
        shown,
        older=cursor_at(shown[-1].position) if shown and has_older else None,
        newer=cursor_at(shown[0].position) if shown and has_newer else None,
    )

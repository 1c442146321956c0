"""Previewing and running an erasing, and recording it in the admin log.

The text is never stored, not even for a job to resume with. So the process that was given the text does the work, and
the log entry says “unfinished” until the end. A server that is told to stop waits for it. Every step can be
repeated: after a kill, erase the text again.
"""

import json
import logging
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from axes.models import AccessAttempt
from django.db import DatabaseError, connection
from django.utils import timezone

from inventory.agents.locking import writing
from inventory.models import AdminAction
from reliability.models import Import
from selfmodel_common.errors import SEE_THE_LOG
from selfmodel_common.shared.secret_shapes import mask
from selfmodel_common.shared.text import clean, counted, one_line
from selfmodel_site.erasing import sessions
from selfmodel_site.erasing.places import Changes, Place, left_behind, places
from selfmodel_site.erasing.rewriting import Rewriter
from selfmodel_site.erasing.spellings import ELLIPSIS, MARK, Unwanted
from selfmodel_site.erasing.uploads import clear_uploads, suspect_uploads
from selfmodel_site.storage.free_space import OldCopiesStay, clear_old_copies
from selfmodel_site.storage.sqlite_file import sqlite_file

logger = logging.getLogger(__name__)

State = AdminAction.Erasing

UNDER_WAY = "Began to erase a text, and has not finished"
SILENT_AFTER = timedelta(seconds=60)

_THREAD = "erasing"
_SIGN_OF_LIFE_EVERY = 5  # Seconds.
_MOST_PASSES = 4
_EXCERPTS, _AROUND = 2, 50
_SIGN_INS = Place(AccessAttempt, dict.fromkeys(["username", "user_agent", "get_data", "post_data"], Unwanted.erased))
_STILL_ARRIVING = "It is still being sent. Stop that, and erase it again."
_FAILED = f"{SEE_THE_LOG} Erase it again."


class Found(NamedTuple):
    noun: str
    rows: int
    excerpts: list[str]


class Preview(NamedTuple):
    places: list[Found]
    remarks: list[str]

    @property
    def rows(self) -> int:
        return sum(place.rows for place in self.places)


class Ending(NamedTuple):
    is_done: bool
    summary: str


def preview_erasing(unwanted: Unwanted) -> Preview:
    remarks = left_behind(unwanted)
    if uploads := [f"“{unwanted.erased(job.file_name)}”" for job in suspect_uploads(unwanted)]:
        remarks.append(f"Uploads that wait in preview and may hold the text will be dropped: {', '.join(uploads)}.")
    if Import.objects.filter(state__in=Import.BUSY).exists():
        remarks.append("An import is under way. The erasing waits for it, and covers what it stores.")
    found = [_found_in(place, unwanted) for place in [*places(), _SIGN_INS]]
    found.append(Found(sessions.NOUN, len(sessions.erased_sessions(unwanted)), []))
    return Preview(sorted((each for each in found if each.rows), key=lambda each: -each.rows), remarks)


def _found_in(place: Place, unwanted: Unwanted) -> Found:
    rows, excerpts = 0, dict[str, None]()
    for found in place.search(unwanted):
        rows += len(found)
        if len(excerpts) < _EXCERPTS:
            excerpts |= dict.fromkeys(map(_excerpt, found.values()))
    return Found(place.noun, rows, list(filter(None, excerpts))[:_EXCERPTS])


def _excerpt(changes: Changes) -> str:
    texts = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in changes.values()]
    before, mark, after = one_line(max(texts, key=lambda text: (MARK in text, len(text)))).partition(MARK)
    before = before if len(before) <= _AROUND else ELLIPSIS + before[-_AROUND:]
    return mark and before + mark + (after if len(after) <= _AROUND else after[:_AROUND] + ELLIPSIS)


def erase_text(*, unwanted: Unwanted, by: str, why: str = "") -> Ending:
    return _Erasing(unwanted, by, why).run()


def start_erasing(*, unwanted: Unwanted, by: str, why: str) -> None:
    """Add the entry to the admin log, then erase the text on a background thread."""
    erasing = _Erasing(unwanted, by, why)

    def work() -> None:
        try:
            erasing.run()
        finally:
            connection.close()

    threading.Thread(target=work, name=_THREAD, daemon=False).start()


def is_erasing_here() -> bool:
    return any(thread.name == _THREAD for thread in threading.enumerate())


def unfinished_erasing() -> AdminAction | None:
    """Return the latest erasing if it has not finished. We keep no text, so any later one counts as its second try."""
    latest = AdminAction.objects.exclude(erasing="").first()
    return latest if latest and latest.erasing != State.DONE else None


class _Erasing:
    def __init__(self, unwanted: Unwanted, by: str, why: str) -> None:
        self._unwanted, self._by = unwanted, unwanted.erased(by)
        self._rows: Counter[str] = Counter()
        self._dropped = 0
        self._left: list[str] = []
        why = mask(unwanted.erased(clean(why)))
        with writing():
            self._entry = AdminAction.objects.create(by=self._by, action=UNDER_WAY, why=why, erasing=State.BEGUN)
        self._seen = time.monotonic()

    def run(self) -> Ending:
        try:
            self._left = left_behind(self._unwanted)
            is_gone = any(not self._pass() for _ in range(_MOST_PASSES))
            if path := sqlite_file():
                sum(self._with_heartbeat(clear_old_copies(path)))
            trouble = "" if is_gone else _STILL_ARRIVING
        except OldCopiesStay as why:
            trouble = f"{why} Erase it again later."
        except Exception as error:  # Do not log the error's message, in which a database may quote rows.
            logger.error(
                "Erasing failed: %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            )
            trouble = _FAILED
        summary = self._unwanted.erased(self._summary(trouble))
        self._note(action=summary, erasing=State.FAILED if trouble else State.DONE)
        return Ending(not trouble, summary)

    def _pass(self) -> int:
        """Erase once, and return how much was found. The text may be copied meanwhile, so the last pass must find 0."""
        before = self._dropped + self._rows.total()
        self._dropped += sum(self._with_heartbeat(clear_uploads(self._unwanted)))
        rewriter = Rewriter(self._unwanted, self._by)
        for place in places():
            for changed in self._with_heartbeat(rewriter.erase_from(place)):
                self._rows[place.noun] += changed
        for found in filter(None, _SIGN_INS.search(self._unwanted)):
            with writing():
                self._rows[_SIGN_INS.noun] += _SIGN_INS.rows.filter(pk__in=found).delete()[0]
        self._rows[sessions.NOUN] += sessions.erase_from_sessions(self._unwanted)
        return self._dropped + self._rows.total() - before

    def _with_heartbeat(self, steps: Iterator[int]) -> Iterator[int]:
        for step in steps:
            if time.monotonic() - self._seen > _SIGN_OF_LIFE_EVERY:
                with suppress(DatabaseError):
                    self._note()
            yield step

    def _note(self, **fields: str) -> None:
        self._seen = time.monotonic()
        with writing():
            AdminAction.objects.filter(pk=self._entry.pk).update(at=timezone.now(), **fields)

    def _summary(self, trouble: str) -> str:
        where = ", ".join(f"{noun} {rows:,}" for noun, rows in (+self._rows).most_common())
        rows = counted(self._rows.total(), "row") + (f" ({where})" if where else "")
        sentences = [
            f"Did not finish erasing a text. {trouble} Changed {rows}." if trouble else f"Erased a text from {rows}."
        ]
        if self._dropped:
            sentences.append(f"Dropped {counted(self._dropped, 'waiting upload')}.")
        return " ".join(sentences + self._left)

"""Finding out whether writes can be stored."""

import time

from django.db import Error

from inventory.agents.locking import writing
from selfmodel_common.disk import require_free_disk
from selfmodel_common.errors import FULL_DISK, Unavailable, is_full_disk
from selfmodel_common.names import new_id
from selfmodel_common.transactions import is_outage
from selfmodel_site.models import Submission

_BELIEVED_FOR = 2  # Seconds. Asking needs no key, so it must not cost a write each time.
_FULL_FOR = 10  # A small trial write may fit where real ones do not.

_problem, _until = "", 0.0


def require_writable() -> None:
    require_free_disk()
    if time.monotonic() > _until:
        _believe(_problem, _BELIEVED_FOR)  # Other callers get the last answer while this one waits for the lock.
        _believe(_try_a_write(), _BELIEVED_FOR)
    if _problem:
        raise Unavailable(_problem)


def note_full_database() -> None:
    _believe(FULL_DISK, _FULL_FOR)


def _believe(problem: str, seconds: float) -> None:
    global _problem, _until
    _problem, _until = problem, time.monotonic() + seconds


def _try_a_write() -> str:
    try:
        with writing():
            Submission.objects.create(fingerprint=new_id()).delete()
    except Error as error:
        if not is_outage(error):
            raise
        return FULL_DISK if is_full_disk(error.__cause__) else "The database takes no writes. It is read-only or busy."
    return ""

"""Dropping the uploads that may hold an erased text, since uploads are stored compressed and cannot be edited."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from inventory.agents.leases import LeaseLost
from inventory.agents.locking import NO_AGENT
from inventory.agents.pacing import Pacer
from reliability.corrections.purging import purge
from reliability.imports.importing import discard_preview
from reliability.imports.jobs import work_on_imports
from reliability.imports.pieces import kept_file
from reliability.models import Import, ImportPiece
from selfmodel_site.erasing.spellings import Unwanted

_POLL_INTERVAL = 0.2
# Bytes that can hide the text from a search: signs of a zip or UTF-16, and what may split a word until it is parsed.
_OPAQUE = (b"\x00", b"\x1b", b"\\u00", b"&#", "\u200b".encode())


def suspect_uploads(unwanted: Unwanted) -> list[Import]:
    """Return the uploads in preview that hold the text, or that cannot be searched for it."""
    return [job for job in Import.objects.filter(state=Import.State.PREVIEW) if _may_hold(job, unwanted)]


def _may_hold(job: Import, unwanted: Unwanted) -> bool:
    if unwanted.erased_json(job.options) != job.options or unwanted.erased(job.agent_name) != job.agent_name:
        return True
    with suppress(LeaseLost), kept_file(job) as file:  # LeaseLost means that someone has just discarded the upload.
        file.seek(0)
        content = file.read().lower()
        return any(sign in content for sign in _OPAQUE) or _shows(content, unwanted)
    return False


def _shows(content: bytes, unwanted: Unwanted) -> bool:
    if not content or unwanted.word.encode() not in content:
        return False
    if unwanted.text.isalnum():  # No file's quoting can split it, so it can be looked for as it is.
        with suppress(UnicodeDecodeError):
            return unwanted.erased(text := content.decode()) != text
    return True


def clear_uploads(unwanted: Unwanted) -> Iterator[int]:
    """Let running imports finish, then drop the suspect uploads. Yield the number dropped after each step."""
    under_way = Import.objects.filter(state__in=Import.BUSY)
    ids = list(under_way.values_list("id", flat=True))
    while under_way.filter(pk__in=ids).exists():
        if not work_on_imports():  # Work on the imports here, since no server may be running.
            time.sleep(_POLL_INTERVAL)
        yield 0
    # An import that ended in a fault, or with its agent's deletion, may have left its file behind.
    left_over, pacer = ImportPiece.objects.exclude(of__state__in=[*Import.BUSY, Import.State.PREVIEW]), Pacer(NO_AGENT)
    while left_over.exists():
        pacer.turn(partial(purge, left_over))
        yield 0
    for job in suspect_uploads(unwanted):
        discard_preview(job=job)
        yield 1

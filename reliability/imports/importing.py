"""What a person or a program does with an import: start it, change it, confirm it and undo it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from django.db import DatabaseError
from django.db.models import F
from django.utils import timezone

from inventory.agents.leases import Lease, LeaseLost
from inventory.agents.locking import writing
from inventory.agents.registry import checked_agent_name, find_agent
from reliability.imports.jobs import INTERRUPTED, advance, is_next, read, work_on_imports
from reliability.imports.options import ImportOptions
from reliability.imports.pieces import drop_pieces, keep_file
from reliability.imports.preview import Preview
from reliability.imports.reading import Progress, Reading, silently
from reliability.models import Import
from selfmodel_common import background
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.text import one_line, shorten

State = Import.State
_POLL_INTERVAL = 0.2


class Unfinished(Exception):
    """The database failed while rows were being stored. The import carries on once the database is back."""


def preview_of(*, agent: str, file: IO[bytes], options: ImportOptions, progress: Progress = silently) -> Preview:
    known = find_agent(checked_agent_name(agent))
    return Reading(file, options, known.pk if known else None, progress).check()


def import_outcomes(
    *,
    agent: str,
    file: IO[bytes],
    reporter: str,
    options: ImportOptions,
    progress: Progress = silently,
    file_name: str = "",
    on_checked: Callable[[Preview], None] = lambda preview: None,
) -> str:
    """Import in this process, and return a summary. A new agent is created only if the file has rows."""
    job = _new_import(agent, file_name, reporter, options, confirmed=True)
    lease = _wait_for_turn(job)
    try:
        read(lease, file, progress)
    except LeaseLost as lost:  # This process stalled for so long that its lease lapsed.
        raise InvalidRequest(INTERRUPTED) from lost
    except BaseException:
        with suppress(DatabaseError, LeaseLost):  # If this fails too, the server cleans up the import.
            drop_pieces(lease)
            Import.objects.filter(pk=job.pk, state=State.READING).delete()
        raise
    preview = Preview.model_validate(job.preview)
    on_checked(preview)
    _wait_for_the_end(lease, progress)
    if preview.is_empty:
        job.delete()
    return preview.result(job)


def _wait_for_turn(job: Import) -> Lease[Import]:
    while True:
        job.agent = find_agent(job.agent_name)
        with writing(job.lock_id):
            if is_next(job):
                return Lease.on_new(job)
        _help_or_wait()


def _wait_for_the_end(lease: Lease[Import], progress: Progress) -> None:
    job = lease.job
    try:
        advance(lease, progress)
        while Import.objects.filter(pk=job.pk, state__in=Import.BUSY).exists():
            _help_or_wait()
        job.refresh_from_db()
    except DatabaseError as error:
        raise Unfinished(one_line(str(error))) from error
    if job.state != State.DONE or job.problem:
        raise InvalidRequest(job.problem or f"{job.undone_by} undid the import.")


def _help_or_wait() -> None:
    if not work_on_imports():  # Do the work here, since there may be no server to finish an import that was killed.
        time.sleep(_POLL_INTERVAL)


def start_import(
    *,
    agent: str,
    file: IO[bytes],
    file_name: str,
    reporter: str,
    options: ImportOptions,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Import:
    """Hand a file to the background work. An import that is not `confirmed` stops at its preview."""
    job = _new_import(agent, file_name, reporter, options, confirmed=False, dry_run=dry_run)
    with writing(job.lock_id):
        lease = Lease.on_new(job)
    keep_file(lease, file)
    lease.release(has_file=True, confirmed=confirmed)
    background.wake()
    return job


def _new_import(agent: str, file_name: str, reporter: str, options: ImportOptions, **more: bool) -> Import:
    known = find_agent(checked_agent_name(agent))
    return Import(
        agent=known,
        agent_name=known.name if known else one_line(agent),
        file_name=shorten(one_line(file_name), 255) or "A file",
        reporter=reporter,
        options=options.model_dump(),
        state=State.READING,
        created_at=timezone.now(),
        **more,
    )


def read_again(*, job: Import, options: ImportOptions, confirmed: bool, reporter: str) -> None:
    """Read a previewed file again, to store it or to make a new preview. A second click changes nothing."""
    with writing(job.lock_id):
        Import.objects.filter(pk=job.pk, state=State.PREVIEW, dry_run=False, options=job.options).update(
            state=State.READING,
            options=options.model_dump(),
            confirmed=confirmed,
            reporter=reporter,
            agent=find_agent(job.agent_name),
            problem="",
            problem_field="",
        )
    background.wake()


def discard_preview(*, job: Import) -> None:
    with writing(job.lock_id):
        Import.objects.filter(pk=job.pk, state=State.PREVIEW).delete()


def undo_import(*, job: Import, by: str) -> None:
    """Have the background work delete the import's samples. An import that is still under way stops."""
    with writing(job.lock_id):
        Import.objects.filter(pk=job.pk, confirmed=True, state__in=Import.UNDOABLE).update(
            state=State.UNDOING, undone_by=by, worker="", leased_until=None, total=F("recorded"), progress=0, problem=""
        )
    background.wake()

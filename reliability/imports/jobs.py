"""Taking an import from state to state: reading, then storing, and undoing if that fails or a person asks.

Each step commits together with its progress. So after a kill the import carries on, and ends whole or not at all.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import IO

from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone

from inventory.agents.pacing import Pacer
from inventory.agents.registry import ensure_agent, find_agent
from reliability.imports.leases import Lease, LeaseLost, lock_id, locked, unattended
from reliability.imports.options import ImportOptions
from reliability.imports.pieces import CheckedRow, drop_pieces, keep_rows, kept_file, kept_rows
from reliability.imports.reading import Progress, Reading, silently
from reliability.imports.undo import erase_samples
from reliability.models import Import
from reliability.recording.outcomes import record_outcomes
from selfmodel_common.errors import InvalidRequest, Refusal

logger = logging.getLogger(__name__)
State = Import.State

PREVIEW_LIFETIME = timedelta(days=1)
_MAX_READINGS = 3  # A file that kills its reader must not do so for ever.
INTERRUPTED = "The import was interrupted before its file had been read. Import the file again."
_OUR_FAULT = "Selfmodel failed on this file. The server's log has the cause."


def work_on_imports() -> bool:
    """Take one import as far as it can go. Returns whether there was one."""
    for job in unattended():
        if lease := Lease.take(job):
            with suppress(LeaseLost):
                advance(lease)
            return True
    return False


def drop_old_previews() -> None:
    for job in Import.objects.filter(state=State.PREVIEW, created_at__lt=timezone.now() - PREVIEW_LIFETIME):
        with locked(job):
            Import.objects.filter(pk=job.pk, state=State.PREVIEW).delete()


def advance(lease: Lease, progress: Progress = silently) -> None:
    job = lease.job
    try:
        if job.state == State.READING:
            _read_kept_file(lease)
        if job.state == State.STORING:
            _store(lease, progress)
    except Refusal as refusal:
        _fail(lease, refusal)
    except (LeaseLost, OperationalError, InterfaceError):
        raise  # It is tried again once the lease has lapsed.
    except Exception:
        logger.exception("Import %s failed", job.pk)
        _fail(lease, InvalidRequest(_OUR_FAULT))
    if job.state == State.UNDOING:
        _undo(lease)


def _fail(lease: Lease, refusal: Refusal) -> None:
    problem = {"problem": refusal.message, "problem_field": refusal.field}
    job = lease.job
    if job.confirmed or not job.has_file:
        lease.save(state=State.UNDOING, progress=0, total=job.samples.count(), **problem)
    else:
        _offer_preview(lease, **problem)


def _offer_preview(lease: Lease, **problem: str) -> None:
    if lease.job.dry_run:
        drop_pieces(lease)
    lease.release(state=State.PREVIEW, readings=0, **problem)


def _read_kept_file(lease: Lease) -> None:
    job = lease.job
    if not job.has_file or job.readings >= _MAX_READINGS:
        raise InvalidRequest(INTERRUPTED)
    lease.save(readings=job.readings + 1)
    drop_pieces(lease, rows_only=True)
    with kept_file(job) as file:
        read(lease, file)


def read(lease: Lease, file: IO[bytes], progress: Progress = silently) -> None:
    """Check the file. If the import is confirmed, keep its rows and go on to storing."""
    job = lease.job
    agent = job.agent or find_agent(job.agent_name)
    reading = Reading(
        file, ImportOptions.model_validate(job.options), agent.pk if agent else None, progress, lease.keep
    )
    try:
        if job.confirmed:
            keep_rows(lease, reading.batches())
        else:
            reading.check()
    except Refusal:
        lease.save(preview=reading.preview.model_dump(mode="json"))
        raise
    preview = reading.preview
    lease.save(preview=preview.model_dump(mode="json"))
    if not job.confirmed:
        _offer_preview(lease)
        return
    with locked(job):
        agent = agent or (ensure_agent(name=job.agent_name) if preview.rows else None)
        lease.save(state=State.STORING, agent=agent, total=preview.rows, progress=0)


def _store(lease: Lease, progress: Progress) -> None:
    job, pacer = lease.job, Pacer(lock_id(lease.job))
    ticks: Iterator[int] = iter(progress(range(job.total - job.progress), "Recording", job.total - job.progress))
    analyzed = job.recorded
    for rows in kept_rows(job, job.progress):
        while rows:
            taken, recorded = pacer.turn(partial(_store_some, lease, rows))
            job.progress, job.recorded, rows = job.progress + taken, job.recorded + recorded, rows[taken:]
            list(islice(ticks, taken))
        if job.recorded >= 2 * max(analyzed, 500):
            _refresh_statistics()
            analyzed = job.recorded
    next(ticks, None)
    drop_pieces(lease)
    lease.release(state=State.DONE, has_file=False)


def _store_some(lease: Lease, rows: Sequence[CheckedRow], size: int) -> tuple[int, int]:
    job = lease.job
    places, outcomes = zip(*rows[:size], strict=True)
    try:
        entries = record_outcomes(agent_id=lock_id(job), outcomes=outcomes, reporter=job.reporter, import_id=job.pk)
    except Refusal as refusal:  # Another writer has come between the check and now.
        place = f"{places[refusal.position or 0]}, column {refusal.field}"
        raise InvalidRequest(f"{place}: {refusal.message}") from refusal
    recorded = sum(not entry.duplicate for entry in entries)
    lease.write(progress=job.progress + len(entries), recorded=job.recorded + recorded)
    return len(entries), recorded


def _refresh_statistics() -> None:
    """PostgreSQL plans by statistics, and its own refresh comes too late for tables that grow this fast."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) reliability_sample, reliability_lesson, reliability_wording")


def _undo(lease: Lease) -> None:
    job, pacer = lease.job, Pacer(lock_id(lease.job))

    def step(size: int) -> int:
        ids = list(job.samples.order_by("-id").values_list("id", flat=True)[:size])  # The newest cost the least.
        erase_samples(ids)
        lease.write(progress=job.progress + len(ids))
        return len(ids)

    while erased := pacer.turn(step):
        job.progress += erased
    drop_pieces(lease)
    lease.release(state=State.FAILED if job.problem else State.UNDONE, has_file=False)

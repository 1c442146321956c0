"""Taking an import from state to state: reading, then storing, and undoing after a failure or on request.

Each step commits together with its progress. So after a kill the import carries on, and stores all its rows or none.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import IO

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from inventory.agents.leases import Lease, LeaseLost, attempt, leased
from inventory.agents.locking import writing
from inventory.agents.pacing import Pacer
from inventory.agents.registry import ensure_agent, find_agent
from reliability.corrections.purging import purge
from reliability.imports.checked import CheckedRow
from reliability.imports.erased import erased_record
from reliability.imports.limits import batches_within_limits
from reliability.imports.options import ImportOptions
from reliability.imports.pieces import MOST_ROWS, drop_pieces, keep_rows, kept_file, kept_rows
from reliability.imports.reading import Progress, Reading, silently
from reliability.imports.replacing import settle_runs
from reliability.imports.undo import next_to_withdraw, withdraw
from reliability.models import Import
from reliability.recording.outcomes import record_outcomes
from reliability.recording.runs import runs_named
from selfmodel_common.conditions import matching
from selfmodel_common.disk import require_free_disk
from selfmodel_common.errors import FULL_DISK, SEE_THE_LOG, InvalidRequest, Refusal, is_full_disk
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import counted

State = Import.State

PREVIEW_LIFETIME = timedelta(days=1)
_SHARE = 1.0  # Seconds of storing or undoing, after which an import gives way to one that waits.
_MAX_READINGS = 3  # A file that kills the process reading it must not be retried for ever.
INTERRUPTED = "The import was interrupted before its file had been read. Import the file again."


def work_on_imports() -> bool:
    """Work on the import that has waited longest, until it ends or gives way. Return whether there was one."""
    for job in _waiting():
        unchanged = Import.objects.filter(state=job.state, confirmed=job.confirmed)
        if is_next(job) and (lease := Lease.claim(job, unchanged, partial(is_next, job))):
            advance(lease)
            return True
    return False


def _waiting() -> QuerySet[Import]:
    return Import.objects.filter(~leased(), state__in=Import.BUSY).order_by(
        F("leased_until").asc(nulls_first=True), "id"
    )


def is_next(job: Import) -> bool:
    """Return whether the import may run now."""
    return _is_agents_next(job) and (job.state == State.READING or not _must_share_lock(job))


def _is_agents_next(job: Import) -> bool:
    """An agent's imports take turns, so that each is checked against all the earlier ones."""
    if not job.confirmed:
        return True
    others = Import.objects.filter(state__in=Import.BUSY, confirmed=True).exclude(pk=job.pk or 0)
    # An import has no agent until the first import for that name has created the agent.
    others = others.filter(Q(agent=job.agent_id or 0) | matching(job.agent_name, "agent_name", whole=True))
    is_half_done = ~Q(state=State.READING)
    return not others.filter(leased() | is_half_done if job.state == State.READING else leased()).exists()


def _must_share_lock(job: Import) -> bool:
    """On SQLite, two imports that write side by side would take each other's rests, which are for signing in."""
    writers = Import.objects.filter(leased(), state__in=Import.WRITING).exclude(pk=job.pk)
    return connection.vendor == "sqlite" and writers.exists()


def _giving_way(lease: Lease[Import]) -> Callable[[], None]:
    """Return a function to call between steps. After each share of time, it lets a waiting import have a turn."""
    due = time.monotonic() + _SHARE

    def give_way() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SHARE
            if _must_share_lock(lease.job) or any(map(_is_agents_next, _waiting())):
                lease.release()
                raise LeaseLost

    return give_way


def drop_old_previews() -> None:
    for job in Import.objects.filter(state=State.PREVIEW, created_at__lt=timezone.now() - PREVIEW_LIFETIME):
        with writing(job.lock_id):
            Import.objects.filter(pk=job.pk, state=State.PREVIEW).delete()


def advance(lease: Lease[Import], progress: Progress = silently) -> None:
    """Run the import until it has ended, gives way or waits at its preview."""
    job, our_fault = lease.job, InvalidRequest(f"Selfmodel failed on this file. {SEE_THE_LOG}")
    attempt(f"Import {job.pk}", partial(_read_and_store, lease, progress), give_up=partial(_fail, lease, our_fault))
    if job.state == State.UNDOING:
        attempt(f"Undoing import {job.pk}", partial(_undo, lease), give_up=partial(_fail_to_undo, lease))


def _read_and_store(lease: Lease[Import], progress: Progress) -> None:
    lease.refresh()
    try:
        if lease.job.state == State.READING:
            _read_kept_file(lease)
        if lease.job.state == State.STORING:
            _store(lease, progress)
    except Refusal as refusal:
        _fail(lease, refusal)
    except Exception as error:
        if not is_full_disk(error):
            raise
        _fail(lease, InvalidRequest(FULL_DISK))


def _fail(lease: Lease[Import], refusal: Refusal) -> None:
    problem = {"problem": refusal.message, "problem_field": refusal.field}
    job = lease.job
    if job.confirmed or not job.has_file:
        lease.save(state=State.UNDOING, progress=0, total=job.recorded, **erased_record(job, **problem))
    else:
        _offer_preview(lease, **problem)


def _offer_preview(lease: Lease[Import], **problem: str) -> None:
    if lease.job.dry_run:
        drop_pieces(lease)
        problem = erased_record(lease.job, **problem)
    lease.release(state=State.PREVIEW, readings=0, **problem)


def _read_kept_file(lease: Lease[Import]) -> None:
    job = lease.job
    if not job.has_file or job.readings >= _MAX_READINGS:
        raise InvalidRequest(INTERRUPTED)
    lease.save(readings=job.readings + 1)
    drop_pieces(lease, rows_only=True)
    with kept_file(job) as file:
        read(lease, file)


def read(lease: Lease[Import], file: IO[bytes], progress: Progress = silently) -> None:
    """Check the file. If the import is confirmed, keep its rows and go on to storing."""
    job = lease.job
    agent = job.agent or find_agent(job.agent_name)
    reading = Reading(
        file, ImportOptions.model_validate(job.options), agent.pk if agent else None, progress, lease.keep
    )
    try:
        if job.confirmed:
            keep_rows(lease, batches_within_limits(job, reading))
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
    with writing(job.lock_id):
        agent = agent or (None if preview.is_empty else ensure_agent(name=job.agent_name))
        now, run_id = timezone.now(), None
        if agent and preview.run and (preview.new or preview.faults or preview.known_runs):
            run_id = runs_named(agent.pk, {preview.run: preview.run_at or now})[preview.run]
        lease.save(**erased_record(job))
        lease.save(state=State.STORING, agent=agent, total=preview.rows, progress=0, stored_at=now, run_id=run_id)


def _store(lease: Lease[Import], progress: Progress) -> None:
    job, pacer = lease.job, Pacer(lease.job.lock_id, most=MOST_ROWS)
    ticks: Iterator[int] = iter(progress(range(job.total - job.progress), "Recording", job.total - job.progress))
    give_way = _giving_way(lease)
    for rows in kept_rows(job, job.progress):
        while rows:
            require_free_disk()
            taken, recorded = pacer.turn(partial(_store_some, lease, rows))
            has_doubled = (job.recorded // 1000).bit_length() < ((job.recorded + recorded) // 1000).bit_length()
            job.progress, job.recorded, rows = job.progress + taken, job.recorded + recorded, rows[taken:]
            list(islice(ticks, taken))
            if has_doubled:
                _refresh_statistics()
            if job.progress < job.total:
                give_way()
    next(ticks, None)
    settle_runs(lease)
    drop_pieces(lease)
    lease.release(state=State.DONE, has_file=False)


def _store_some(lease: Lease[Import], rows: Sequence[CheckedRow], size: int) -> tuple[int, int]:
    job = lease.job
    rows = rows[:size]
    deleted = set(Import.objects.values_list("deleted_names", flat=True).filter(pk=job.pk).first() or ())
    wanted = [row for row in rows if key_of(row[1].domain) not in deleted] if deleted else rows
    places, outcomes = [place for place, _ in wanted], [outcome for _, outcome in wanted]
    try:
        entries = record_outcomes(agent_id=job.lock_id, outcomes=outcomes, reporter=job.reporter, import_id=job.pk)
    except Refusal as refusal:  # Another write has changed the agent's data since the rows were checked.
        place = f"{places[refusal.position or 0]}, column {refusal.field}"
        raise InvalidRequest(f"{place}: {refusal.message}") from refusal
    recorded = sum(not entry.duplicate for entry in entries)
    lease.write(progress=job.progress + len(rows), recorded=job.recorded + recorded)
    return len(rows), recorded


def _refresh_statistics() -> None:
    """Refresh PostgreSQL's planner statistics. Its own refresh comes too late for tables that grow this fast."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) reliability_sample, reliability_lesson, reliability_wording")


def _undo(lease: Lease[Import]) -> None:
    job, pacer = lease.job, Pacer(lease.job.lock_id)

    def step(size: int) -> int:
        ids = next_to_withdraw(job, size)
        ids = ids or list(job.revisions.order_by("-id").values_list("sample", flat=True)[:size])
        withdraw(job, ids)
        lease.write(progress=job.progress + len(ids))
        return len(ids)

    give_way = _giving_way(lease)
    while erased := pacer.turn(step):
        job.progress += erased
        give_way()
    while not pacer.turn(partial(purge, job.repeats.all())):
        lease.keep()
    if job.stored_at or job.recorded:
        settle_runs(lease)
    drop_pieces(lease)
    lease.release(state=State.FAILED if job.problem else State.UNDONE, has_file=False)


def _fail_to_undo(lease: Lease[Import]) -> None:
    """End the import as done, with the samples that are left, so that a person can undo it again."""
    left = lease.job.samples.count()
    problem = f"Selfmodel failed while taking this import back, and left {counted(left, 'sample')}. {SEE_THE_LOG}"
    problem = f"{lease.job.problem} {problem}".strip()
    lease.release(state=State.DONE, recorded=left, problem=problem, problem_field="", has_file=False)

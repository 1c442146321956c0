"""What counts in a run that several files have reported: each task's latest results, and the faults not yet mended.

This follows from the set of the run's imports, so storing one and undoing one both end by working it out afresh.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.db.models import Q

from inventory.agents.leases import Lease
from inventory.agents.pacing import Pacer
from reliability.domains.samples import Samples
from reliability.imports.formats.source import Fault
from reliability.imports.options import ImportOptions
from reliability.imports.preview import Preview
from reliability.imports.undo import repeats_of
from reliability.models import Import, Run, Sample, task_key
from reliability.recording.runs import judge_again
from reliability.recording.totals import recounting
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.statements import id_list

_NEARLY_ALL = 0.9


class Slot(NamedTuple):
    """What a later result takes the place of. Another model's result is a rival, and no later result."""

    domain: str
    task: str
    model: str

    @classmethod
    def of(cls, domain: str, task: str, model: str) -> "Slot":
        return cls(domain, task_key(task), fold(model))


@dataclass
class Report:
    """What one import says about one run."""

    at: datetime
    replaces: bool
    is_one_run: bool
    file_name: str = ""
    faults: Sequence[Fault] = ()
    slots: set[Slot] = field(default_factory=set)
    failures: set[Slot] = field(default_factory=set)
    sample_ids: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, at: datetime, options: ImportOptions, preview: Preview, file_name: str = "") -> "Report":
        return cls(at, not (options.add or options.amend), bool(preview.run), file_name, preview.faults)

    @property
    def crashes(self) -> set[Slot]:
        """Return the rows that stand for a crash, and not for a test."""
        names = {task_key(fault.suite) for fault in self.faults if fault.suite}
        return {slot for slot in self.slots if slot.task in names}

    def redoes(self, earlier: "Report") -> bool:
        """Return whether this takes the whole place of the earlier file, so that a test that has gone does not stay.

        Shards may share a few tests, but each has its own too. A retry has only what failed, or a small part around it.
        """
        if not (self.replaces and self.is_one_run and earlier.is_one_run) or self.at <= earlier.at:
            return False
        shared, tests = earlier.slots & self.slots, len(earlier.slots - earlier.crashes)
        if shared <= earlier.failures:
            return False
        if self.slots - self.crashes <= shared:
            return 2 * len(shared) > tests or not (earlier.failures or earlier.faults)
        return len(shared) >= _NEARLY_ALL * tests

    def mends(self, fault: Fault, earlier: "Report") -> bool:
        """Return whether this is the earlier file's work done again. Another shard of the run mends nothing."""
        if not self.replaces or self.at <= earlier.at:
            return False
        within = re.compile(rf"{re.escape(fault.suite)}(?:(?![\w/-])|(?<!\w))", re.IGNORECASE).match
        if fault.suite and any(within(slot.domain) or within(slot.task) for slot in self.slots):
            return True
        tests = earlier.slots - earlier.crashes
        return (
            (tests <= self.slots or self.redoes(earlier))
            if tests
            else not fault.suite and self.file_name == earlier.file_name
        )


class _Result(NamedTuple):
    slot: Slot
    received_at: datetime
    is_replaced: bool


class RunHistory:
    def __init__(self, run_id: int) -> None:
        samples = Sample.objects.filter(run=run_id, provisional=None)
        rows = list(
            samples.values_list("id", "imported_in", "received_at", "replaced", "domain__name", "task", "model")
        )
        self._results = {pk: _Result(Slot.of(*slot), at, bool(replaced)) for pk, _, at, replaced, *slot in rows}
        failed = set(samples.filter(success=False).values_list("id", flat=True))
        reported: dict[int, set[int]] = defaultdict(set)
        for pk, import_id, *_ in rows:
            reported[import_id or 0].add(pk)
        for repeat, ids in repeats_of(self._results.keys(), amends=False):
            reported[repeat.of_id].update(ids)
        self.reports = []
        stored = Import.objects.filter(state__in=[Import.State.STORING, Import.State.DONE])
        for job in stored.filter(Q(pk__in=reported) | Q(run=run_id)).order_by("stored_at"):
            if job.stored_at:  # Earlier releases replaced nothing.
                preview = Preview.model_validate(job.preview)
                report = Report.of(job.stored_at, ImportOptions.model_construct(**job.options), preview, job.file_name)
                report.sample_ids = reported[job.pk]
                report.slots = {self._results[pk].slot for pk in report.sample_ids}
                report.failures = {self._results[pk].slot for pk in report.sample_ids & failed}
                self.reports.append(report)

    def _mended_at(self, fault: Fault, report: Report) -> datetime | None:
        return next((later.at for later in reversed(self.reports) if later.mends(fault, report)), None)

    def faults(self) -> list[Fault]:
        standing = [fault for each in self.reports for fault in each.faults if not self._mended_at(fault, each)]
        return list(dict.fromkeys(standing))

    def changes(self) -> tuple[list[int], list[int]]:
        """Return the ids of the samples to replace, and of those to bring back."""
        latest: dict[Slot, datetime] = {}
        reported_at: dict[int, datetime] = {}
        redone: set[int] = set()
        for n, report in enumerate(self.reports, 1):
            reported_at |= dict.fromkeys(report.sample_ids, report.at)
            if any(later.redoes(report) for later in self.reports[n:]):
                redone |= report.sample_ids
            else:
                redone -= report.sample_ids
            if report.replaces:
                # In a table that names its runs, rows with no task are a log that grows.
                latest |= {slot: report.at for slot in report.slots if slot.task or report.is_one_run}
        for report in self.reports:
            for fault in report.faults:
                if at := self._mended_at(fault, report):
                    own = [slot for slot in report.crashes if slot.task == task_key(fault.suite)]
                    latest |= {slot: max(at, latest.get(slot, at)) for slot in own}
        outdated = redone | {
            pk
            for pk, result in self._results.items()
            if result.slot in latest and reported_at.get(pk, result.received_at) < latest[result.slot]
        }
        replaced = {pk for pk, result in self._results.items() if result.is_replaced}
        return self._by_domain(outdated - replaced), self._by_domain(replaced - outdated)

    def _by_domain(self, ids: set[int]) -> list[int]:
        """A step costs about as much for each domain that it touches, however many samples it changes there."""
        return sorted(ids, key=lambda pk: (self._results[pk].slot.domain, pk))


def settle_runs(lease: Lease[Import]) -> None:
    """Bring the runs that the import has added to, or been taken out of, into line. It is safe to do again."""
    job, pacer = lease.job, Pacer(lease.job.lock_id)
    preview = Preview.model_validate(job.preview or {})
    for run_id in job.run_ids:
        if job.state == Import.State.STORING and run_id not in preview.known_runs:  # It has only this file.
            pacer.turn(partial(_store_faults, lease, run_id, preview.faults))
            continue
        lease.keep()
        history = RunHistory(run_id)
        for ids, change in zip(history.changes(), (_replace, _bring_back), strict=True):
            while ids:
                ids = ids[pacer.turn(partial(_change_some, lease, ids, change)) :]
        pacer.turn(partial(_store_faults, lease, run_id, history.faults()))


def _change_some(lease: Lease[Import], ids: Sequence[int], change: Callable[[Samples], None], size: int) -> int:
    lease.write()
    with recounting(ids[:size]):
        change(Sample.objects.filter(pk__in=id_list(ids[:size])))
    return size


def _replace(samples: Samples) -> None:
    samples.filter(replaced=None, voided=True).update(replaced=Sample.Replaced.VOIDED)
    samples.filter(replaced=None).update(replaced=Sample.Replaced.COUNTED, voided=True)


def _bring_back(samples: Samples) -> None:
    samples.filter(replaced=Sample.Replaced.COUNTED).update(voided=False)
    samples.update(replaced=None)


def _store_faults(lease: Lease[Import], run_id: int, faults: Sequence[Fault], size: int) -> None:
    lease.write()
    run, stored = Run.objects.filter(pk=run_id), [fault._asdict() for fault in faults]
    if any(each.faults != stored for each in run):
        judge_again([run_id], faults=stored)
    if not faults:
        run.filter(samples=None).delete()

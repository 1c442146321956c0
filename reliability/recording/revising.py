"""Changing samples' histories, and bringing each sample into line with the verdict that then stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from reliability.models import Domain, Mistake, Revision, Sample, by_rank, changes_in
from reliability.recording.entries import Entry, Origin, columns_for
from reliability.recording.lessons import attach_lessons, insert_mistakes, vouch
from reliability.recording.matching import attach_hosts
from reliability.recording.totals import recounting
from reliability.schemas import ImportedOutcome, ReportedMistake
from selfmodel_common.sql.storing import insert_instances, update_instances

_STANDING = (*Revision.VERDICT, "amended_at", "overturned_at", "provisional", "replaced")
# These describe the work, and no amendment changes them.
_FACTS = (
    *("occurred_at", "undated", "reporter", "host_id", "snapshot_id", "model", "session_id", "task", "run_id", "url"),
    *("label_lines", "project", "first_time", "seconds", "tokens", "cost"),
)


class Histories:
    """The histories of a few samples. Use it inside `writing`: nothing changes until `save`."""

    def __init__(self, sample_ids: Collection[int]) -> None:
        self.samples = Sample.objects.prefetch_related("mistakes").in_bulk(sample_ids)
        self._revisions: dict[int, list[Revision]] = defaultdict(list)
        for revision in Revision.objects.filter(sample__in=sample_ids):
            self._revisions[revision.sample_id].append(revision)
        self._changed: set[int] = set()
        self._removed: list[int] = []
        self._facts: dict[int, Entry] = {}

    def of(self, sample: Sample) -> list[Revision]:
        """Return the sample's revisions. One that was never amended has only its first report, which is not stored."""
        if not self._revisions[sample.pk]:
            verdict = {name: getattr(sample, name) for name in Revision.VERDICT}
            verdict["voided"] = sample.is_voided_itself and not sample.reviewed
            first = Revision(sample_id=sample.pk, at=sample.occurred_at, reporter=sample.reporter, **verdict)
            self._revisions[sample.pk].append(first)
        return self._revisions[sample.pk]

    def begin(self, sample: Sample, revision: Revision) -> None:
        revision.sample_id = sample.pk
        self._revisions[sample.pk].append(revision)
        self._changed.add(sample.pk)

    def add(self, sample: Sample, revision: Revision) -> None:
        history = self.of(sample)
        self.begin(sample, revision)
        # A program that sends the same verdict every night must not fill the history.
        if len(top := by_rank(history)[-3:]) == 3 and len({each.says for each in top}) == 1:
            self.remove(top[1])

    def remove(self, revision: Revision) -> None:
        history = self._revisions[revision.sample_id]
        history[:] = [each for each in history if each is not revision and (not each.pk or each.pk != revision.pk)]
        self._removed += filter(None, [revision.pk])
        self._changed.add(revision.sample_id)

    def take_facts(self, sample: Sample, entry: Entry) -> None:
        """Describe a sample that an amendment made by this earlier report of it. What the report lacks is kept."""
        known = dict(self._facts[sample.pk].outcome) if sample.pk in self._facts else _facts_of(sample)
        given = {name: value for name, value in entry.outcome if value not in (None, "", [], {})}
        self._facts[sample.pk] = replace(entry, outcome=ImportedOutcome.model_construct(**known | given))
        sample.provisional = entry.outcome.amend or None
        if entry.outcome.occurred_at and not entry.undated:
            sample.occurred_at = entry.at
        if sample.imported_in_id != entry.origin.import_id:
            sample.imported_in = None  # Undoing that import must not delete what another has reported.

    def save(self, now: datetime, domains: Collection[Domain] = ()) -> None:
        """Store the changes. The totals of `domains`, which the caller has loaded, are kept up to date."""
        changed = sorted(self._changed)
        Revision.objects.filter(pk__in=self._removed).delete()
        insert_instances([each for pk in changed for each in self._revisions[pk] if not each.pk])
        samples = []
        for sample in map(self.samples.__getitem__, changed):
            standing = _standing(sample, self._revisions[sample.pk])
            if sample.pk in self._facts or any(getattr(sample, name) != value for name, value in standing.items()):
                vars(sample).update(standing)
                samples.append(sample)
        if samples:
            with recounting([sample.pk for sample in samples], domains) as own:
                self._rewrite(samples, [own[sample.domain_id] for sample in samples], now)

    def _rewrite(self, samples: Sequence[Sample], domains: Iterable[Domain], now: datetime) -> None:
        entries = [self._as_entry(each, own.merging_into or own) for each, own in zip(samples, domains, strict=True)]
        attach_lessons(entries)
        for sample, entry in zip(samples, entries, strict=True):
            sample.lesson = entry.lesson
            if entry.lesson and not entry.voided:
                vouch(entry.lesson, [entry])
        update_instances({entry.lesson for entry in entries if entry.lesson}, ["held"])
        update_instances(samples, [*_STANDING, "lesson_id"])
        if described := [entry for entry in entries if entry.sample_id in self._facts]:
            self._rewrite_facts(described, now)

    def _as_entry(self, sample: Sample, domain: Domain) -> Entry:
        """Return the entry that a report of the sample, as it now stands, would have made."""
        verdict = {name: getattr(sample, name) for name in Revision.VERDICT}
        if report := self._facts.get(sample.pk):
            outcome = ImportedOutcome.model_construct(**dict(report.outcome) | verdict)
        else:
            outcome = ImportedOutcome.model_construct(domain=domain.name, mistakes=_mistakes_of(sample), **verdict)
        origin = report.origin if report else Origin(sample.agent_id, sample.reporter)
        return Entry(outcome, domain, sample.occurred_at, sample.voided, origin, sample_id=sample.pk)

    def _rewrite_facts(self, entries: Sequence[Entry], now: datetime) -> None:
        for agent_id in {entry.domain.agent_id for entry in entries}:  # A shared commit has several.
            attach_hosts(agent_id, [entry for entry in entries if entry.domain.agent_id == agent_id], {})
        columns, samples = columns_for(entries, now), [self.samples[entry.sample_id] for entry in entries]
        for place, sample in enumerate(samples):
            vars(sample).update({name: columns[name][place] for name in _FACTS})
        update_instances(samples, [*_FACTS, "imported_in_id"])
        Mistake.objects.filter(sample__in=samples).delete()
        insert_mistakes(entries)


def _mistakes_of(sample: Sample) -> list[ReportedMistake]:
    return [
        ReportedMistake.model_construct(**{name: getattr(each, name) for name in ReportedMistake.model_fields})
        for each in sample.mistakes.all()
    ]


def _facts_of(sample: Sample) -> dict[str, Any]:
    """Return the fields that describe the sample's work, as an outcome has them."""
    plain = ("model", "session_id", "task", "url", "first_time", "seconds", "tokens", "cost")
    return {name: getattr(sample, name) for name in plain} | {
        "host": sample.host.name if sample.host else "",
        "run": sample.run.name if sample.run else "",
        "labels": dict(sample.label_pairs),
        "mistakes": _mistakes_of(sample),
    }


def _standing(sample: Sample, revisions: Sequence[Revision]) -> dict[str, object]:
    """Return the sample's values for `_STANDING`."""
    changes = changes_in(revisions)
    first, last = changes[0], changes[-1]
    failures = list(takewhile(lambda each: not each.success, reversed(changes)))
    voided = sample.is_voided_itself if sample.reviewed else last.voided
    return {name: getattr(last, name) for name in Revision.VERDICT} | {
        "voided": voided or bool(sample.replaced),
        "replaced": sample.replaced and (Sample.Replaced.VOIDED if voided else Sample.Replaced.COUNTED),
        "missing": last.missing or ("" if last.success and not first.success else first.missing),
        "provisional": all(each.rank for each in revisions) or None,
        "amended_at": last.at if last is not first else None,
        "overturned_at": failures[-1].at if 0 < len(failures) < len(changes) else None,
    }

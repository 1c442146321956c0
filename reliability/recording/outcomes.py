"""Recording outcomes. The API, the forms, imports, telemetry and the demo all store samples through `store_reports`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter

from django.utils import timezone

from inventory.agents.locking import writing
from inventory.capabilities import capability_key
from inventory.gaps.reporting import append_reports
from inventory.models import Host
from inventory.schemas import ReportedGap
from reliability.models import Domain, Lesson, Totals, encode_results
from reliability.recording.amending import amend_samples
from reliability.recording.entries import Entry, Origin, Report, insert_samples
from reliability.recording.gap_reports import gap_report_of
from reliability.recording.lessons import attach_lessons, count_sightings, insert_mistakes
from reliability.recording.matching import entries_for
from reliability.recording.repeats import note_repeats
from reliability.recording.rescoring import rescore
from reliability.recording.runs import spread_runs
from reliability.schemas import Outcome
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import next_score
from selfmodel_common.errors import Refusal
from selfmodel_common.slow_work import with_slow_work_outside
from selfmodel_common.sql.storing import Update, update_together


def record_outcomes(
    *, agent_id: int, outcomes: Sequence[Outcome], reporter: str, import_id: int | None = None
) -> list[Entry]:
    """Commit the outcomes with their scores, lessons and gaps, or none of them."""
    origin = Origin(agent_id, reporter, import_id)
    return _commit(agent_id, [Report(origin, outcome) for outcome in outcomes])


def _commit(agent_id: int, reports: Sequence[Report]) -> list[Entry]:
    def transaction() -> list[Entry]:
        with writing(agent_id):
            return store_reports(reports)

    return with_slow_work_outside(transaction)


def record_each(reports: Sequence[Report]) -> list[Entry | Refusal]:
    """Commit one agent's outcomes, skipping any that is refused. Return an entry or a refusal for each outcome."""
    [agent_id] = {each.origin.agent_id for each in reports}
    results: dict[int, Entry | Refusal] = {}
    while left := [place for place in range(len(reports)) if place not in results]:
        try:
            entries = _commit(agent_id, [reports[place] for place in left])
        except Refusal as refusal:
            results[left[refusal.position or 0]] = refusal
        else:
            results.update(zip(left, entries, strict=True))
    return [results[place] for place in range(len(reports))]


def store_reports(reports: Sequence[Report]) -> list[Entry]:
    """Store the outcomes, and update their scores, lessons and gaps. The caller must hold each agent's lock."""
    now = timezone.now()
    entries = entries_for(reports, now)
    if fresh := [entries[index] for index in spread_runs(reports) if not entries[index].duplicate]:
        _store(fresh, now)
    # An entry that still has no sample id repeats an earlier report of this same call.
    if repeats := [entry for entry in entries if not entry.sample_id]:
        stored_as = {(entry.origin.agent_id, entry.outcome.id): entry.sample_id for entry in fresh}
        for entry in repeats:
            entry.sample_id = stored_as[entry.origin.agent_id, entry.outcome.id]
    if amendments := {position: entry for position, entry in enumerate(entries) if entry.revises}:
        amend_samples(amendments, now)
        for entry in entries:
            entry.totals_after = None  # These totals are out of date now.
    if duplicates := [entry for entry in entries if entry.duplicate]:
        note_repeats(duplicates)
    return entries


def _store(entries: list[Entry], now: datetime) -> None:
    by_domain: dict[int, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.voided:
            by_domain[entry.domain.id].append(entry)
            if (first_time := entry.first_time) is not None:
                entry.domain.count_first_time(entry.outcome.success, first_time)
    counted = {additions[0].domain: additions for additions in by_domain.values()}
    late = [domain for domain, additions in counted.items() if not _extend_history(domain, additions)]
    attach_lessons(entries)
    insert_samples(entries, now)
    insert_mistakes(entries)
    rescore({domain: [entry.position for entry in counted[domain]] for domain in late})
    lessons = count_sightings(entries)
    update_together(Update.of(Domain, counted, Domain.TOTAL_FIELDS), Update.of(Lesson, lessons, Lesson.TOTAL_FIELDS))
    _log_gaps(entries, now)


def _extend_history(domain: Domain, additions: list[Entry]) -> bool:
    """Add to the domain's counts. If the additions all come after its history, also score them and return True."""
    additions.sort(key=attrgetter("at"))
    results = [entry.outcome.success for entry in additions]
    if domain.last_sample_at and additions[0].at < domain.last_sample_at:
        domain.sample_count += len(results)
        domain.success_count += sum(results)
        return False
    score, samples, successes = domain.totals
    for entry, success in zip(additions, results, strict=True):
        samples, successes = samples + 1, successes + success
        score = next_score(score, samples, success)
        entry.totals_after = Totals(score, samples, successes)
    domain.score, domain.sample_count, domain.success_count = score, samples, successes
    domain.recent = (domain.recent + encode_results(results[-WINDOW:]))[-WINDOW:]
    domain.last_sample_at = additions[-1].at
    return True


def _log_gaps(entries: list[Entry], now: datetime) -> None:
    by_gap: dict[tuple[Host, str, str], list[ReportedGap]] = defaultdict(list)
    for entry in entries:
        outcome = entry.outcome
        if outcome.missing and entry.host and not entry.voided:
            report = gap_report_of(
                outcome, entry.domain, entry.host, entry.at, is_withheld=entry.held or entry.captured
            )
            by_gap[entry.host, capability_key(outcome.missing), entry.origin.reporter].append(report)
    for (host, key, reporter), reports in by_gap.items():
        append_reports(host=host, key=key, reports=reports, reporter=reporter, now=now)

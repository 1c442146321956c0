"""The one way in for samples: the API, the forms, the importer and the demo all go through `recording`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.utils import timezone

from inventory.agents import writing
from inventory.capabilities import capability_key
from inventory.gaps import append_reports
from inventory.hosts import hosts_by_key, see_host
from inventory.models import Host
from inventory.schemas import ReportedGap
from inventory.surveys import snapshot_in_force
from reliability.domains import domains_by_key
from reliability.lessons import lessons_by_key, wording_key
from reliability.models import (
    Domain,
    DomainName,
    Lesson,
    Position,
    Sample,
    Totals,
    Wording,
    encode_labels,
    encode_results,
)
from reliability.recording.limits import room_for_domains, too_many_domains
from reliability.recording.missing import gap_report_of
from reliability.recording.queries import KnownSample, NewSample, samples_by_external_id
from reliability.recording.rescoring import rescore
from reliability.recording.runs import runs_named, spread_runs
from reliability.recording.totals import PendingTotals
from reliability.schemas import ImportedOutcome, Outcome
from reliability.scoring import WINDOW, next_score
from reliability.shapes import shape_key
from selfmodel_common.errors import Conflict
from selfmodel_common.ids import new_id
from selfmodel_common.sql import insert_instances, insert_rows
from selfmodel_common.text import key_of


@dataclass(slots=True)
class Entry:
    """An outcome being recorded. Once it is stored, this also holds its sample's id and the new totals."""

    outcome: Outcome
    domain: Domain
    at: datetime
    voided: bool
    duplicate: bool = False
    sample_id: int = 0
    host: Host | None = None
    lesson: Lesson | None = None
    totals_after: Totals | None = None  # Known only if it came at the end of the history.

    @property
    def position(self) -> Position:
        return self.at, self.sample_id

    @property
    def held(self) -> bool:
        return isinstance(self.outcome, ImportedOutcome) and self.outcome.held

    @property
    def undated(self) -> bool:
        return isinstance(self.outcome, ImportedOutcome) and self.outcome.undated


class _Origin(NamedTuple):
    agent_id: int
    reporter: str
    import_id: int | None


def record_outcomes(*, agent_id: int, outcomes: Sequence[Outcome], reporter: str) -> list[Entry]:
    """Commit up to 1,000 outcomes with their scores, lessons and gaps, or none of them."""
    with recording(agent_id=agent_id, reporter=reporter) as record:
        return record(outcomes)


@contextmanager
def recording(
    *, agent_id: int, reporter: str, import_id: int | None = None
) -> Iterator[Callable[[Sequence[Outcome]], list[Entry]]]:
    """One transaction for any number of batches. An error from a batch must end the block."""
    with writing(agent_id):
        pending = PendingTotals()
        yield partial(_record_batch, _Origin(agent_id, reporter, import_id), pending)
        pending.save()


def _record_batch(origin: _Origin, pending: PendingTotals, outcomes: Sequence[Outcome]) -> list[Entry]:
    pending.save_if_large()
    now = timezone.now()
    domains = _domains_named(origin.agent_id, outcomes, pending)
    entries = [
        Entry(outcome, domains[outcome.domain], at=min(outcome.occurred_at or now, now), voided=outcome.voided)
        for outcome in outcomes
    ]
    _mark_duplicates(origin.agent_id, entries)
    if fresh := [entries[index] for index in spread_runs(outcomes) if not entries[index].duplicate]:
        _store(origin, fresh, now, pending)
    stored_as = {entry.outcome.id: entry.sample_id for entry in fresh}
    for entry in entries:
        entry.sample_id = entry.sample_id or stored_as[entry.outcome.id]  # It repeats an earlier one of these.
    return entries


def _store(origin: _Origin, entries: list[Entry], now: datetime, pending: PendingTotals) -> None:
    counted: dict[Domain, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.voided:
            counted[entry.domain].append(entry)
    late = [domain for domain, additions in counted.items() if not _extend_history(domain, additions)]
    _attach_hosts(origin.agent_id, entries, pending)
    _attach_lessons(entries, pending)
    sample_ids = insert_rows(Sample, NewSample._fields, _rows(origin, entries, now))
    for entry, sample_id in zip(entries, sample_ids, strict=True):
        entry.sample_id = sample_id
    for domain in late:
        rescore(domain, [entry.position for entry in counted[domain]])
    pending.domains |= {domain.pk: domain for domain in counted}
    _count_sightings(entries, pending)
    _log_gaps(entries, origin.reporter, now)


def _domains_named(agent_id: int, outcomes: Sequence[Outcome], pending: PendingTotals) -> dict[str, Domain]:
    """The domain for each spelling, created if it is new."""
    keys = {name: key_of(name) for name in dict.fromkeys(outcome.domain for outcome in outcomes)}
    domains = domains_by_key(agent_id, set(keys.values()))
    new: dict[str, Domain] = {}
    for name, key in keys.items():
        if key not in domains:
            domains[key] = new[key] = Domain(agent_id=agent_id, name=name)
    if new:
        room = room_for_domains(agent_id)
        if len(new) > room:
            refused = list(new.values())[room].name
            raise too_many_domains(refused, [outcome.domain for outcome in outcomes].index(refused))
        insert_instances(list(new.values()))
        insert_instances([DomainName(agent_id=agent_id, key=key, domain=domain) for key, domain in new.items()])
    return {name: pending.domains.get(domains[key].pk, domains[key]) for name, key in keys.items()}


def _mark_duplicates(agent_id: int, entries: list[Entry]) -> None:
    ids = Counter(filter(None, (entry.outcome.id for entry in entries)))
    known = samples_by_external_id(agent_id, set(ids))
    doubtful = known.keys() | {each for each, times in ids.items() if times > 1}
    for position, entry in enumerate(entries):
        outcome = entry.outcome
        if outcome.id not in doubtful:
            continue
        host_key = key_of(outcome.host) if outcome.host else None
        sent = KnownSample(0, entry.domain.pk, outcome.success, host_key, outcome.model)
        earlier = known.setdefault(outcome.id, sent)
        if earlier is sent:
            continue
        if earlier.contradicts(sent):
            raise id_conflict(outcome.id, position)
        entry.duplicate, entry.sample_id = True, earlier.id


def id_conflict(external_id: str, position: int | None = None) -> Conflict:
    message = f"The id “{external_id}” was already used with another domain, result, host or model."
    return Conflict(message, field="id", position=position)


def _extend_history(domain: Domain, additions: list[Entry]) -> bool:
    """Add to the totals, and score the additions if they all come after the history. Returns whether they did."""
    additions.sort(key=lambda entry: entry.at)
    in_order = domain.last_sample_at is None or additions[0].at >= domain.last_sample_at
    for entry in additions:
        domain.sample_count += 1
        domain.success_count += entry.outcome.success
        if in_order:
            domain.score = next_score(domain.score, domain.sample_count, entry.outcome.success)
            entry.totals_after = domain.totals
    if in_order:
        domain.recent = (domain.recent + encode_results([entry.outcome.success for entry in additions]))[-WINDOW:]
        domain.last_sample_at = additions[-1].at
    return in_order


def _attach_hosts(agent_id: int, entries: list[Entry], pending: PendingTotals) -> None:
    by_key: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.outcome.host:
            by_key[key_of(entry.outcome.host)].append(entry)
    known = hosts_by_key(agent_id, set(by_key))
    for key, on_host in by_key.items():
        earliest, latest = min(entry.at for entry in on_host), max(entry.at for entry in on_host)
        host = known.get(key) or see_host(agent_id=agent_id, name=on_host[0].outcome.host, at=latest, since=earliest)
        pending.hosts_seen[host] = max(latest, pending.hosts_seen.get(host, latest))
        for entry in on_host:
            entry.host = host


def _attach_lessons(entries: list[Entry], pending: PendingTotals) -> None:
    taught: dict[int, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        if text := entry.outcome.lesson:
            taught[entry.domain.pk][wording_key(entry.outcome.success, text)].append(entry)
    new: list[tuple[str, Lesson]] = []
    for domain_id, by_key in taught.items():
        lessons = lessons_by_key(domain_id, set(by_key))
        for key, alike in by_key.items():
            if key not in lessons:
                first, held = alike[0].outcome, alike[0].held
                text, shape = first.lesson, shape_key(first.lesson)
                lessons[key] = Lesson(domain_id=domain_id, success=first.success, text=text, shape=shape, held=held)
                new.append((key, lessons[key]))
            lesson = pending.lessons.get(lessons[key].pk, lessons[key])
            for entry in alike:
                entry.lesson = lesson
    insert_instances([lesson for _, lesson in new])
    insert_instances([Wording(domain_id=lesson.domain_id, key=key, lesson_id=lesson.pk) for key, lesson in new])


def _rows(origin: _Origin, entries: list[Entry], now: datetime) -> list[NewSample]:
    runs = runs_named(origin.agent_id, {entry.outcome.run: entry.at for entry in entries if entry.outcome.run})
    snapshots: dict[tuple[int, str, datetime], int | None] = {}

    def snapshot_for(entry: Entry) -> int | None:
        host, session_id = entry.host, entry.outcome.session_id
        if host is None or host.surveyed_at is None:
            return None
        if not session_id and entry.at >= host.surveyed_at:
            return host.snapshot_id
        asked = (host.pk, session_id, entry.at)
        if asked not in snapshots:
            snapshots[asked] = snapshot_in_force(*asked)
        return snapshots[asked]

    return [
        NewSample(
            agent_id=origin.agent_id,
            domain_id=entry.domain.pk,
            lesson_id=entry.lesson.pk if entry.lesson else None,
            host_id=entry.host.pk if entry.host else None,
            snapshot_id=snapshot_for(entry),
            occurred_at=entry.at,
            received_at=now,
            success=entry.outcome.success,
            voided=entry.voided,
            score_after=entry.totals_after.score if entry.totals_after else None,
            external_id=entry.outcome.id or new_id(),
            reporter=origin.reporter,
            model=entry.outcome.model,
            session_id=entry.outcome.session_id,
            missing=entry.outcome.missing,
            failure_pattern=entry.outcome.failure_pattern,
            strategy=entry.outcome.strategy,
            note=entry.outcome.note,
            task=entry.outcome.task,
            run_id=runs.get(entry.outcome.run),
            label_lines=encode_labels(entry.outcome.labels),
            url=entry.outcome.url,
            undated=entry.undated,
            held=entry.held,
            imported_in_id=origin.import_id,
        )
        for entry in entries
    ]


def _count_sightings(entries: list[Entry], pending: PendingTotals) -> None:
    for entry in entries:
        if entry.voided or not (lesson := entry.lesson):
            continue
        pending.lessons[lesson.pk] = lesson
        lesson.count += 1
        lesson.held &= entry.held  # What the agent reports of itself needs no approval.
        if lesson.first_seen is None or entry.at < lesson.first_seen:
            lesson.first_seen, lesson.first_arrival = entry.position
        if lesson.last_seen is None or entry.at >= lesson.last_seen:
            lesson.last_seen, lesson.last_arrival = entry.position


def _log_gaps(entries: list[Entry], reporter: str, now: datetime) -> None:
    by_gap: dict[tuple[Host, str], list[ReportedGap]] = defaultdict(list)
    for entry in entries:
        outcome = entry.outcome
        if outcome.missing and entry.host and not entry.voided:
            report = gap_report_of(outcome, entry.domain, entry.host, entry.at)
            by_gap[entry.host, capability_key(outcome.missing)].append(report)
    for (host, key), reports in by_gap.items():
        append_reports(host=host, key=key, reports=reports, reporter=reporter, now=now)

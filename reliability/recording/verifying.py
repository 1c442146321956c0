"""Replaying a domain from its samples, to check every stored score, total and summary.

This module shares no query with the code that writes those values, so that a fault there cannot hide itself here.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice
from operator import attrgetter
from statistics import fmean

from django.db.models import Count, F, Q

from reliability.domains.stretches import Stretch
from reliability.models import Domain, Lesson, Mistake, Revision, Sample, StoredStretch, session_of
from reliability.scoring.evidence import WINDOW
from reliability.scoring.score import START, next_score
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS
from selfmodel_common.transactions import consistent_read

TOLERANCE = 1e-9


@dataclass(slots=True)
class _Sightings:
    count: int = 0
    project_count: int = 0
    first_seen: datetime | None = None
    first_arrival: int = 0
    last_seen: datetime | None = None
    last_arrival: int = 0

    def add(self, at: datetime, sample_id: int, project: str) -> None:
        if not self.count:
            self.first_seen, self.first_arrival = at, sample_id
        self.last_seen, self.last_arrival = at, sample_id
        self.count += 1
        self.project_count += bool(project)


@dataclass(slots=True)
class _Replay:
    score: float = START
    sample_count: int = 0
    success_count: int = 0
    stumble_count: int = 0
    first_time_reports: int = 0
    last_sample_at: datetime | None = None
    results: deque[bool] = field(default_factory=lambda: deque(maxlen=WINDOW))

    def add(self, at: datetime, success: bool, first_time: bool | None) -> None:
        self.sample_count += 1
        self.success_count += success
        self.score = next_score(self.score, self.sample_count, success)
        self.last_sample_at = at
        self.results.append(success)
        self.stumble_count += success and first_time is False
        self.first_time_reports += first_time is not None

    @property
    def recent(self) -> str:
        return "".join("1" if success else "0" for success in self.results)


def disagreements(domain: Domain) -> Iterator[str]:
    """Yield a line for each stored value that differs from a replay. The domain is read afresh."""
    with consistent_read(patient=True):
        replay = _Replay()
        yield from _replay_samples(domain, replay)
        stored = Domain.objects.get(pk=domain.pk)
        yield from _compare("", stored, replay, "score", "sample_count", "success_count", "recent", "last_sample_at")
        yield from _compare("", stored, replay, "stumble_count", "first_time_reports")
        yield from _check_lessons(domain, _sightings(stored))
        yield from _check_mistakes(domain)
        yield from _check_histories(domain)
        yield from _check_confirmed(domain)
        yield from _check_stretches(domain)


def _replay_samples(domain: Domain, replay: _Replay) -> Iterator[str]:
    counted = Sample.objects.filter(domain=domain, voided=False).order_by("occurred_at", "id")
    rows = counted.values_list("occurred_at", "id", "success", "first_time", "score_after")
    for at, sample_id, success, first_time, score_after in rows.iterator():
        replay.add(at, success, first_time)
        if _differ(score_after, replay.score):
            yield _report(f"sample {sample_id}: score_after", score_after, replay.score)


def _sightings(domain: Domain) -> dict[int, _Sightings]:
    """Count each lesson's samples. In a merge they are in both domains, since lessons and samples move separately."""
    others = list(Domain.objects.filter(Q(merging_into=domain) | Q(absorbed=domain)))
    counted = Sample.objects.filter(domain__in=[domain, *others], voided=False)
    by_text = counted.filter(lesson__isnull=False).exclude(lesson__domain__in=others)
    by_mistake = Mistake.objects.filter(sample__in=counted).exclude(lesson__domain__in=others)
    rows = by_text.values_list("occurred_at", "id", "project", "lesson").union(
        by_mistake.values_list("sample__occurred_at", "sample", "sample__project", "lesson")
    )
    sighted: dict[int, _Sightings] = defaultdict(_Sightings)
    for at, sample_id, project, lesson_id in rows.order_by("occurred_at", "id").iterator():
        sighted[lesson_id].add(at, sample_id, project)
    return sighted


def _check_lessons(domain: Domain, sighted: dict[int, _Sightings]) -> Iterator[str]:
    for lesson in Lesson.objects.filter(domain=domain).order_by("id").iterator():
        replayed = sighted.pop(lesson.pk, _Sightings())
        names = ("count", "project_count", "first_seen", "first_arrival", "last_seen", "last_arrival")
        yield from _compare(f"lesson {lesson.pk}: ", lesson, replayed, *names)
    for lesson_id, sightings in sighted.items():
        yield f"sample {sightings.first_arrival}: its lesson {lesson_id} belongs to another domain"


def _check_mistakes(domain: Domain) -> Iterator[str]:
    copies = ("agent_id", "project", "occurred_at", "voided")
    fields = [
        *copies,
        *(f"sample__{name}" for name in (*copies, "session_id", "first_time")),
        "session",
        "sample",
        "id",
    ]
    for row in Mistake.objects.filter(sample__domain=domain).order_by("id").values(*fields).iterator():
        row["sample__session"] = session_of(row["sample__session_id"], row["sample"])
        for name in (*copies, "session"):
            if row[name] != row[f"sample__{name}"]:
                yield _report(f"mistake {row['id']}: {name}", row[name], row[f"sample__{name}"])
        if row["sample__first_time"] is not False:
            yield _report(f"sample {row['sample']}: first_time", row["sample__first_time"], False)


def _check_histories(domain: Domain) -> Iterator[str]:
    """Check that each sample with a history has the verdict that stands in it."""
    ranked = Revision.objects.filter(sample__domain=domain).order_by("sample", F("rank").desc(nulls_last=True), "-id")
    for _, history in groupby(ranked.select_related("sample").iterator(), attrgetter("sample_id")):
        sample = (standing := next(history)).sample
        names = ["success", "failure_pattern", "strategy", "note", *([] if sample.reviewed else ["voided"])]
        yield from _compare(f"sample {sample.pk}: ", sample, standing, *names)


def _check_confirmed(domain: Domain) -> Iterator[str]:
    """Check that no captured text may be told on the word of fewer than three sessions."""
    for lesson in Lesson.objects.filter(domain=domain, captured=True, unconfirmed=False, merging_into=None):
        reporting = Q(lesson=lesson) | Q(pk__in=Mistake.objects.filter(lesson=lesson).values("sample"))
        counts = Sample.objects.filter(reporting, voided=False).aggregate(
            named=Count("session_id", distinct=True, filter=~Q(session_id="")), own=Count("id", filter=Q(session_id=""))
        )
        if sum(counts.values()) < ENOUGH_SESSIONS:
            yield _report(f"lesson {lesson.pk}: unconfirmed", False, True)


def _check_stretches(domain: Domain) -> Iterator[str]:
    counted = Sample.objects.filter(domain=domain, voided=False).order_by("occurred_at", "id")
    rows = counted.values_list("id", "success", "score_after").iterator()
    for stored in domain.stretches.order_by("id"):
        if not (some := list(islice(rows, StoredStretch.SIZE))):
            yield f"stretch {stored.pk}: it has no samples"
            continue
        ids, results, scores = zip(*some, strict=True)
        scores = tuple(score or 0.0 for score in scores)  # A missing score has been reported already.
        replayed = Stretch(ids[0], len(ids), results.count(False), min(scores), fmean(scores))
        yield from _compare(f"stretch {stored.pk}: ", stored, replayed, "first_id", "failures", "lowest", "mean")


def _compare(prefix: str, stored: object, replayed: object, *names: str) -> Iterator[str]:
    for name in names:
        values = getattr(stored, name), getattr(replayed, name)
        if _differ(*values):
            yield _report(prefix + name, *values)


def _differ(stored: object, replayed: object) -> bool:
    if isinstance(stored, float) and isinstance(replayed, float):
        return not abs(stored - replayed) <= TOLERANCE  # Written with `not`, so that NaN counts as different.
    return stored != replayed


def _report(what: str, stored: object, replayed: object) -> str:
    stored, replayed = ("empty" if value in (None, "") else value for value in (stored, replayed))
    return f"{what} is {stored}, but a replay gives {replayed}"

"""Taking samples out of the score, counts, lessons and gaps, and putting them back."""

from collections import Counter

from reliability.causes import outdate_assessment
from reliability.corrections.changes import Signature, changing, log
from reliability.lessons import move_sightings
from reliability.models import Domain, Lesson, LogEntry
from reliability.recording import rescore, void_gap_reports
from reliability.samples import Samples
from selfmodel_common.sql import update_instances
from selfmodel_common.text import counted


def set_voided(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> int:
    """Void or restore those of the samples that are in this domain. Returns how many changed."""
    with changing(domain):
        samples = samples.filter(domain=domain, voided=not voided)
        if count := samples.count():
            which = f"sample {samples.get().pk}" if count == 1 else counted(count, "sample")
            entry = log(domain, f"{'Voided' if voided else 'Restored'} {which}", signature)
            recount(domain, samples, voided=voided, voided_in=entry if voided else None)
    return count


def recount(domain: Domain, samples: Samples, *, voided: bool, voided_in: LogEntry | None = None) -> None:
    """Void or restore samples of this domain. Call it inside `writing`."""
    changing_samples = samples.filter(voided=not voided)
    rows = list(changing_samples.values_list("occurred_at", "id", "success", "lesson"))
    if not rows:
        return
    void_gap_reports(domain, changing_samples, voided=voided)
    changing_samples.update(voided=voided, voided_in=voided_in, score_after=None)
    sign = -1 if voided else 1
    domain.sample_count += sign * len(rows)
    domain.success_count += sign * sum(success for _, _, success, _ in rows)
    rescore(domain, [(at, sample_id) for at, sample_id, _, _ in rows])
    domain.save(update_fields=Domain.TOTAL_FIELDS)
    per_lesson = Counter(lesson_id for *_, lesson_id in rows if lesson_id)
    lessons = Lesson.objects.in_bulk(per_lesson).values()
    for lesson in lessons:
        lesson.count += sign * per_lesson[lesson.pk]
        move_sightings(lesson)
    update_instances(lessons, Lesson.TOTAL_FIELDS)
    outdate_assessment(domain)

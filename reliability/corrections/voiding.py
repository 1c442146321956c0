"""Taking samples out of the score, counts, lessons and gaps, and putting them back."""

from collections import Counter

from reliability.corrections.changes import Signature, changing, log
from reliability.lessons import move_sightings
from reliability.models import Domain, Lesson
from reliability.recording import rescore, void_gap_reports
from reliability.samples import Samples
from selfmodel_common.sql import update_instances
from selfmodel_common.text import counted


def set_voided(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> int:
    """Void or restore those of the samples that are in this domain. Returns how many changed."""
    with changing(domain):
        ids = recount(domain, samples.filter(domain=domain), voided=voided)
        if ids:
            which = f"sample {ids[0]}" if len(ids) == 1 else counted(len(ids), "sample")
            log(domain, f"{'Voided' if voided else 'Restored'} {which}", signature)
    return len(ids)


def recount(domain: Domain, samples: Samples, *, voided: bool) -> list[int]:
    """Void or restore samples of this domain, and return the ids that changed. Call it inside `writing`."""
    changing_samples = samples.filter(voided=not voided)
    rows = list(changing_samples.values_list("occurred_at", "id", "success", "lesson"))
    if not rows:
        return []
    void_gap_reports(domain, changing_samples, voided=voided)
    changing_samples.update(voided=voided, score_after=None)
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
    return [sample_id for _, sample_id, _, _ in rows]

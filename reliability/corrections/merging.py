"""Merging one domain into another. Until the last step, a sample and its lesson may be in different domains."""

from django.utils import timezone

from reliability.corrections.rewording import absorb, empty_some_lessons
from reliability.corrections.steps import begin, hold
from reliability.domains.changes import Signature, changing, log, named, quoted
from reliability.domains.samples import newest_first
from reliability.lessons.sightings import wording_key
from reliability.models import Correction, Domain, Lesson, LogEntry, Sample, Trial, Wording
from reliability.recording.totals import move_totals, rows_of
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.text import counted
from selfmodel_common.sql.statements import id_list


def start_merging(*, source: Domain, target: Domain, signature: Signature) -> Correction:
    """Start the merge. The source leaves the prompt at once, and its new outcomes go to the target."""
    if source == target or source.agent_id != target.agent_id:
        raise InvalidRequest("Choose another domain of the same agent.", field="target")

    def prepare() -> Correction:
        with changing(target, source):
            both = Domain.objects.filter(pk__in=[source.pk, target.pk])
            title = f"Merging {quoted(source.name)} into {quoted(target.name)}"
            job = hold(both, Correction.Kind.MERGE, title, agent_id=target.agent_id, total=source.sample_count)
            _move_small_parts(source, target, signature)
            return job

    return begin(target.agent_id, prepare, merge_some)


def _move_small_parts(source: Domain, target: Domain, signature: Signature) -> None:
    """Give the target everything that is small enough to move at once: the owner, names, trials and alerts."""
    archivings = [each.archived_at for each in (source, target) if each.archived_at]
    target.archived_at = None if source.is_active or target.is_active else max(archivings, default=None)
    target.owner = target.owner or source.owner
    target.save(update_fields=["owner", "archived_at"])
    Domain.objects.filter(pk=source.pk).update(merging_into=target, archived_at=timezone.now())
    source.names.update(domain=target)
    _move_trials(source, target, signature.by)
    if target.alerts.open().exists():
        source.alerts.close(f"It was of {quoted(source.name)}, which is now part of this domain and its alert.")
    source.alerts.update(domain=target, cleared_at=None)
    action = f"Merged in {quoted(source.name)} with {counted(source.sample_count, 'sample')}"
    log(target, action, signature, merged_id=source.pk)


def _move_trials(source: Domain, target: Domain, by: str) -> None:
    """A running trial goes on over both domains' samples. A domain has only one, so the target's comes first."""
    for trial in source.trials.running() if target.trials.running().exists() else ():
        trial.end(Trial.State.STOPPED, "Its domain was merged into another that had a trial running.")
        log(target, f"Stopped the trial of {named(trial.texts)}", Signature(by, trial.ending), trial=trial)
    source.trials.update(domain=target)


def merge_some(job: Correction, size: int) -> bool:
    """Move some samples, lessons and log entries in each step, so that neither the score nor the lessons must wait."""
    target, source = sorted(job.domains.all(), key=lambda domain: domain.merging_into_id is not None)
    job.progress += _move_samples(source, target, size)
    source.worse_runs.update(alert_on=target)
    _move_lessons(source, target, size)
    empty_some_lessons(target, size)
    LogEntry.objects.filter(pk__in=list(source.log.values_list("id", flat=True)[:size])).update(domain=target)
    if any(left.exists() for left in (source.samples, source.lessons, source.log, target.lessons.emptying())):
        return False
    source.delete()
    return True


def _move_samples(source: Domain, target: Domain, size: int) -> int:
    """Move the newest samples first, because they decide the score. Return how many of them are not voided."""
    rows = rows_of(newest_first(source.samples.all())[:size])
    Sample.objects.filter(pk__in=id_list(each.id for each in rows)).update(domain=target, score_after=None)
    move_totals({source.pk: source, target.pk: target}, rows, [each._replace(domain_id=target.pk) for each in rows])
    return sum(not each.voided for each in rows)


def _precedence(lesson: Lesson, key: str) -> tuple[bool, ...]:
    """Rank a lesson higher if its text is on trial or a person's, so that the merged lesson keeps that text."""
    is_reworded = not lesson.captured and wording_key(lesson.success, lesson.text) != key
    return lesson.is_on_trial, not lesson.captured, is_reworded, lesson.captured and lesson.kept


def _move_lessons(source: Domain, target: Domain, size: int) -> None:
    """Move some lessons. Two lessons that share a wording become one, which keeps what was decided about either."""
    ids = list(source.lessons.values_list("id", flat=True)[:size])
    Lesson.objects.filter(pk__in=ids).update(domain=target)
    moving = dict(Wording.objects.filter(lesson__in=ids).values_list("key", "id"))
    shared = list(target.wordings.filter(key__in=moving).values_list("key", "id"))
    for key, staying in shared:
        # Read each pair afresh, because absorbing a lesson moves its other wordings too.
        into, other = (Lesson.objects.get(wordings=pk) for pk in (staying, moving[key]))
        if into == other:
            continue
        if _precedence(other, key) > _precedence(into, key):
            into, other = other, into
        into.held &= other.held or (other.unconfirmed and not into.captured)
        into.approved |= other.approved
        absorb(into, [other], chosen=into.is_on_trial)
    Wording.objects.filter(pk__in=[moving[key] for key, _ in shared]).delete()
    Wording.objects.filter(pk__in=moving.values()).update(domain=target)

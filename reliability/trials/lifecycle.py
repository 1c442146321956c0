"""Starting and ending trials, and recording both in the domain's log."""

from collections.abc import Sequence

from django.utils import timezone

from reliability.domains.changes import SELFMODEL, Signature, changing, log, named
from reliability.models import Domain, Lesson, Trial
from reliability.trials.choosing import MOST_LESSONS
from reliability.trials.progress import Progress, progress_of, summary_of
from selfmodel_common.errors import Conflict, InvalidRequest


def start_trial(*, domain: Domain, lessons: Sequence[Lesson], withholds: bool = False, signature: Signature) -> Trial:
    with changing(domain):
        if domain.trials.running().exists():
            raise Conflict("This domain has a trial running. Two at once could not be told apart.")
        if not domain.is_active:
            raise InvalidRequest("This domain is in no prompt, since it is archived or has no samples.")
        chosen = domain.lessons.told().filter(pk__in=[lesson.pk for lesson in lessons])
        texts = list(chosen.order_by("success", "-count", "id").values_list("text", flat=True))
        if not 0 < len(texts) <= MOST_LESSONS or len(texts) < len(set(lessons)):
            raise InvalidRequest(f"Choose 1 to {MOST_LESSONS} lessons. None may be retired, or wait for approval.")
        # A repeated mistake is told whatever the score, so both halves would have it unless the trial withheld it.
        withholds |= chosen.exclude(mistake="").exists()
        trial = domain.trials.create(
            texts=texts, withholds=withholds, started_at=timezone.now(), started_by=signature.by
        )
        chosen.update(trial=trial)
        log(domain, f"Started a trial of {named(texts)}", signature, trial=trial)
    return trial


def stop_trial(*, trial: Trial, signature: Signature, even_if_busy: bool = False) -> None:
    """Stop the trial without a conclusion, and leave its lessons as they were before the trial."""
    with changing(trial.domain, trial, even_if_busy=even_if_busy):
        if trial.is_running:
            trial.progress = progress_of(trial).model_dump(mode="json")
            end_as_stopped(trial, signature)


def end_as_stopped(trial: Trial, signature: Signature) -> None:
    """Mark the trial as stopped, and log that. Call this inside `changing`."""
    trial.end(Trial.State.STOPPED, signature.why or f"{signature.by} stopped it.")
    log(trial.domain, f"Stopped the trial of {named(trial.texts)}", signature, trial=trial)


def conclude(trial: Trial, progress: Progress, state: Trial.State) -> None:
    """End the trial, keeping lessons that help and retiring lessons that hurt. Call this inside `changing`."""
    trial.end(state)
    lessons, which = trial.domain.lessons.filter(trial=trial), named(trial.texts)
    if state == Trial.State.HELPS:
        lessons.update(kept=True)
        action = f"Kept {which}, after a trial"
    elif state == Trial.State.HURTS:
        # Dismiss the lessons too: a harmful lesson must stay retired even if its failure happens again.
        retired = {"retired_at": trial.ended_at, "dismissed": True, "kept": False, "pinned": False}
        for success, shape in lessons.values_list("success", "shape"):  # The rest of its group is as harmful.
            trial.domain.lessons.grouped().filter(success=success, shape=shape).update(**retired)
        lessons.update(**retired)
        action = f"Retired {which}, after a trial"
    else:
        action = f"Ended the trial of {which}"
    log(trial.domain, action, Signature(SELFMODEL, summary_of(trial, progress)), trial=trial)

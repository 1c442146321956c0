"""Starting and ending trials. A trial of one domain's lessons records both in the domain's log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.utils import timezone

from inventory.agents.locking import writing
from inventory.models import Agent
from reliability.domains.changes import SELFMODEL, Signature, changing, log, named
from reliability.lessons.mistakes import project_name
from reliability.lessons.repeated import lines_for, repeated_mistakes
from reliability.lessons.sightings import claim_group
from reliability.lessons.withholding import hurt_projects, withheld_from
from reliability.models import Domain, Lesson, LessonQuerySet, Mistake, Trial, project_key
from reliability.trials.choosing import MOST_LESSONS
from reliability.trials.progress import Progress, progress_of
from reliability.trials.summaries import summary_of
from selfmodel_common.errors import Conflict, InvalidRequest, NotFound


def start_trial(*, domain: Domain, lessons: Sequence[Lesson], signature: Signature, automatic: bool = False) -> Trial:
    """Start a trial of lessons. An `automatic` trial withholds nothing, and gives way to a person's trial."""
    with changing(domain):
        running = domain.trials.running().first()
        if running and (automatic or running.withholds):
            raise Conflict("This domain has a trial running. Two at once could not be told apart.")
        if not domain.is_active:
            raise InvalidRequest("This domain is in no prompt, since it is archived or has no samples.")
        chosen = domain.lessons.told().filter(pk__in=[lesson.pk for lesson in lessons])
        texts = list(chosen.order_by("success", "-count", "id").values_list("text", flat=True))
        if not 0 < len(texts) <= MOST_LESSONS or len(texts) < len(set(lessons)):
            raise InvalidRequest(f"Choose 1 to {MOST_LESSONS} lessons. None may be retired, or wait for approval.")
        if _are_all_withheld(domain.agent_id, chosen):
            raise InvalidRequest("Its project is told no mistakes, so both halves would get the same prompt.")
        if running:
            stop_trial(trial=running, signature=Signature(signature.by, f"{signature.by} started another."))
        trial = domain.trials.create(
            agent_id=domain.agent_id,
            texts=texts,
            withholds=not automatic,
            started_at=timezone.now(),
            started_by=signature.by,
        )
        chosen.update(trial=trial)
        log(domain, f"Started a trial of {named(texts)}", signature, trial=trial)
    return trial


def _are_all_withheld(agent_id: int, lessons: LessonQuerySet) -> bool:
    hurt, mistakes = hurt_projects(agent_id), Mistake.objects.filter(lesson__in=lessons, voided=False)
    return bool(hurt) and not (lessons.filter(mistake="").exists() or mistakes.exclude(project__in=hurt).exists())


def start_project_trial(*, agent: Agent, project: str, signature: Signature) -> Trial:
    """Start a trial of a project's repeated mistakes, or return the one that is running. "" is work with no project."""
    key = project_key(project)
    with writing(agent.pk):
        earlier = next((each for each in agent.trials.filter(in_force=True) if project_key(each.project) == key), None)
        if earlier and earlier.is_running:
            return earlier
        if earlier:
            tell_again(trial=earlier, signature=signature)
        if not (texts := lines_for(repeated_mistakes(agent.pk, key, set(withheld_from(agent.pk, key).values())))):
            raise InvalidRequest("No repeated mistake is told there, so both halves would get the same prompt.")
        name = project_name(agent.pk, key)
        started = {"started_at": timezone.now(), "started_by": signature.by}
        return agent.trials.create(project=name, texts=texts, withholds=True, in_force=True, **started)


@contextmanager
def changing_trial(trial: Trial, *, even_if_busy: bool = False) -> Iterator[None]:
    """Hold the agent's lock and reload the trial, as `changing` does."""
    if trial.domain:
        with changing(trial.domain, trial, even_if_busy=even_if_busy):
            yield
        return
    with writing(trial.agent_id):
        try:
            trial.refresh_from_db()
        except Trial.DoesNotExist:
            raise NotFound("Someone has just deleted this.") from None
        yield


def stop_trial(*, trial: Trial, signature: Signature, even_if_busy: bool = False) -> None:
    """Stop the trial without a conclusion, and leave its lessons as they were before the trial."""
    with changing_trial(trial, even_if_busy=even_if_busy):
        if trial.is_running:
            trial.progress = progress_of(trial).model_dump(mode="json")
            end_as_stopped(trial, signature)


def tell_again(*, trial: Trial, signature: Signature) -> None:
    """Tell a project its mistakes again, after this trial found that they hurt."""
    with changing_trial(trial):
        if trial.in_force and not trial.is_running:
            trial.in_force, trial.ending = False, f"{signature.by} has since had them told again."
            trial.save()


def end_as_stopped(trial: Trial, signature: Signature) -> None:
    """Mark the trial as stopped, and log that. Call this inside `changing_trial`."""
    trial.end(Trial.State.STOPPED, signature.why or f"{signature.by} stopped it.")
    if trial.domain:
        log(trial.domain, f"Stopped the trial of {named(trial.texts)}", signature, trial=trial)


def conclude(trial: Trial, progress: Progress, state: Trial.State) -> None:
    """End the trial, keeping lessons that help and retiring lessons that hurt. Call this inside `changing_trial`."""
    trial.end(state)
    if not (domain := trial.domain):
        return  # Other projects may share a project's mistakes, so the trial stays in force instead of retiring them.
    lessons, which = domain.lessons.filter(trial=trial), named(trial.texts)
    if state == Trial.State.HELPS:
        lessons.update(kept=True)
        action = f"Kept {which}, after a trial"
    elif state == Trial.State.HURTS:
        # Dismiss the lessons too: a harmful lesson must stay retired even if its failure happens again.
        retired = {"retired_at": trial.ended_at, "dismissed": True, "kept": False, "pinned": False}
        for lesson in lessons:  # The rest of its group is as harmful.
            domain.lessons.grouped().filter(success=lesson.success, shape=lesson.shape).update(**retired)
            if not lesson.mistake:
                claim_group(lesson)
        lessons.update(**retired)
        action = f"Retired {which}, after a trial"
    else:
        action = f"Ended the trial of {which}"
    log(domain, action, Signature(SELFMODEL, summary_of(trial, progress)), trial=trial)

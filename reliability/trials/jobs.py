"""Starting and judging trials, in the background."""

import time
from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Exists, OuterRef
from django.utils import timezone

from reliability.domains.changes import Signature, changing, settled
from reliability.models import SILENT_AFTER, Domain, Lesson, Trial
from reliability.trials.choosing import recoveries, untested_lessons
from reliability.trials.lifecycle import SELFMODEL, conclude, start_trial, stop_trial
from reliability.trials.progress import MOST_SAMPLES, Progress, progress_of
from selfmodel_common.errors import Refusal
from selfmodel_common.shared.text import counted

_TURN = 0.04  # Seconds of work between rests, so that a busy site still has time for its writes.
_SAMPLES_A_SECOND = 1000  # A long trial costs more to read, so it is read less often.
_FEWEST_SESSIONS = 100  # For "no clear difference" to mean anything.

# When this process last looked at a domain, and its sample count then. To lose it costs only another look.
_looks: dict[int, tuple[float, int]] = {}


def watch_trials() -> None:
    judged = Trial.objects.running().filter(domain__correction=None).select_related("domain")
    running = {trial.domain_id: trial for trial in judged}
    for trial, reason in list(_spoiled(list(running.values()))):
        with suppress(Refusal):  # A correction of its domain has begun this moment.
            stop_trial(trial=running.pop(trial.domain_id), signature=Signature(SELFMODEL, reason))
    automatic = Domain.objects.active().filter(
        ~Exists(Trial.objects.running().filter(domain=OuterRef("pk"))),
        agent__auto_trials=True,
        correction=None,
        last_sample_at__gt=timezone.now() - SILENT_AFTER,
    )
    counts = dict(automatic.values_list("id", "sample_count"))
    counts |= {pk: trial.domain.sample_count for pk, trial in running.items() if _has_rested(trial)}
    changed = [pk for pk, count in counts.items() if pk not in _looks or _looks[pk][1] != count]
    deadline = time.monotonic() + _TURN
    for pk in sorted(changed, key=lambda pk: _looks.get(pk, (0, 0))):
        if time.monotonic() > deadline:
            break
        with suppress(Refusal, Domain.DoesNotExist):  # Another server or a person got there first.
            if pk in running:
                judge(running[pk])
            else:
                start_after_recovery(Domain.objects.get(pk=pk))
        _looks[pk] = time.monotonic(), counts[pk]


def start_after_recovery(domain: Domain) -> Trial | None:
    with settled(domain):
        if domain.is_weak or not (recoveries(domain) and untested_lessons(domain)):
            return None
    with changing(domain):  # Chosen again under the lock, so that no lesson is tried twice.
        signature = Signature(SELFMODEL, "The domain recovered, and these lessons left its prompt.")
        return start_trial(domain=domain, lessons=untested_lessons(domain), signature=signature)


def judge(trial: Trial) -> None:
    with settled(trial.domain):
        progress = progress_of(trial)
    verdict = "unclear" if progress.verdict == "running" and progress.samples == MOST_SAMPLES else progress.verdict
    with changing(trial.domain, trial):
        if not trial.is_running or any(_spoiled([trial])):
            return
        trial.progress = progress.model_dump(mode="json")
        if verdict == "running":
            trial.save(update_fields=["progress"])
        elif verdict == "unclear" and progress.sessions < _FEWEST_SESSIONS:
            reason = f"{MOST_SAMPLES:,} outcomes came from only {counted(progress.sessions, 'session')}."
            stop_trial(trial=trial, signature=Signature(SELFMODEL, reason))
        else:
            conclude(trial, progress, Trial.State(verdict))


def _has_rested(trial: Trial) -> bool:
    rest = Progress.model_validate(trial.progress).samples / _SAMPLES_A_SECOND
    return time.monotonic() - _looks.get(trial.domain_id, (0, 0))[0] >= rest


def _spoiled(trials: list[Trial]) -> Iterator[tuple[Trial, str]]:
    """Those that can no longer answer the question that they began with, and why."""
    on_trial = Lesson.objects.told().filter(domain__in=[trial.domain_id for trial in trials], trial__in=trials)
    told = list(on_trial.values_list("trial", "text"))
    for trial in trials:
        last_session_at = Progress.model_validate(trial.progress).last_session_at
        if not trial.domain.is_active:
            yield trial, "Its domain was archived, or lost all its samples."
        elif sorted(text for pk, text in told if pk == trial.pk) != sorted(trial.texts):
            yield trial, "One of its lessons was changed, or left the prompt."
        elif timezone.now() - (last_session_at or trial.started_at) > SILENT_AFTER:
            yield trial, f"It had no session for {SILENT_AFTER.days} days."

"""Starting and judging trials, in the background."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.db.models import Exists, OuterRef
from django.utils import timezone

from inventory.agents.leases import attempt
from reliability.domains.changes import SELFMODEL, Signature, changing, settled
from reliability.models import SILENT_AFTER, Domain, Lesson, Trial
from reliability.trials.choosing import recoveries, untested_lessons
from reliability.trials.lifecycle import conclude, end_as_stopped, start_trial, stop_trial
from reliability.trials.progress import MOST_SAMPLES, Progress, progress_of
from selfmodel_common.errors import SEE_THE_LOG, Refusal
from selfmodel_common.shared.text import counted

_TURN = 0.04  # Seconds of work between rests, so that a busy site still has time for its writes.
_SAMPLES_A_SECOND = 1000  # A trial rests a second for this many samples, since a long trial costs more to read.
_FEWEST_SESSIONS = 100  # With fewer sessions, "no clear difference" would mean nothing.

# By domain id: when this process last looked, and the sample count then. Losing an entry costs only another look.
_looks: dict[int, tuple[float, int]] = {}


def watch_trials() -> None:
    trials = list(Trial.objects.running().filter(domain__correction=None).select_related("domain"))
    told = _told_texts(trials)
    for trial in trials:
        _attempt(trial, partial(_stop_if_spoiled, trial, told[trial.pk]))
    running = {trial.domain_id: trial for trial in trials if trial.is_running}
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
        if pk in running:
            _attempt(running[pk], partial(judge, running[pk]))
        else:
            attempt(f"Starting a trial in domain {pk}", partial(_unless_overtaken, partial(_start_in, pk)))
        _looks[pk] = time.monotonic(), counts[pk]


def _attempt(trial: Trial, work: Callable[[], object]) -> None:
    def give_up() -> None:
        with changing(trial.domain, trial, even_if_busy=True):
            if trial.is_running:
                end_as_stopped(trial, Signature(SELFMODEL, f"Selfmodel failed to judge it. {SEE_THE_LOG}"))

    attempt(f"Judging trial {trial.pk}", partial(_unless_overtaken, work), partial(_unless_overtaken, give_up))


def _unless_overtaken(work: Callable[[], object]) -> None:
    with suppress(Refusal, Domain.DoesNotExist):  # Another server, a person or a correction got there first.
        work()


def _start_in(domain_id: int) -> None:
    start_after_recovery(Domain.objects.get(pk=domain_id))


def start_after_recovery(domain: Domain) -> Trial | None:
    """Start a trial of lessons other than mistakes. Those would have to be withheld, which only a person decides."""
    with settled(domain):
        if domain.is_weak or not (recoveries(domain) and untested_lessons(domain, with_mistakes=False)):
            return None
    with changing(domain):  # Choose the lessons again under the lock, so that no lesson is tried twice.
        signature = Signature(SELFMODEL, "The domain recovered, and these lessons left its prompt.")
        return start_trial(domain=domain, lessons=untested_lessons(domain, with_mistakes=False), signature=signature)


def judge(trial: Trial) -> None:
    with settled(trial.domain):
        progress = progress_of(trial)
    conclusion = (
        "unclear" if progress.conclusion == "running" and progress.samples == MOST_SAMPLES else progress.conclusion
    )
    with changing(trial.domain, trial):
        if not trial.is_running or _why_spoiled(trial, _told_texts([trial])[trial.pk]):
            return
        trial.progress = progress.model_dump(mode="json")
        if conclusion == "running":
            trial.save(update_fields=["progress"])
        elif conclusion == "unclear" and progress.sessions < _FEWEST_SESSIONS:
            reason = f"{MOST_SAMPLES:,} outcomes came from only {counted(progress.sessions, 'session')}."
            stop_trial(trial=trial, signature=Signature(SELFMODEL, reason))
        else:
            conclude(trial, progress, Trial.State(conclusion))


def _has_rested(trial: Trial) -> bool:
    rest = Progress.model_validate(trial.progress).samples / _SAMPLES_A_SECOND
    return time.monotonic() - _looks.get(trial.domain_id, (0, 0))[0] >= rest


def _told_texts(trials: list[Trial]) -> dict[int, list[str]]:
    """Return, by trial id, the texts of the trial's lessons that an agent may still read."""
    on_trial = Lesson.objects.told().filter(domain__in=[trial.domain_id for trial in trials], trial__in=trials)
    texts = defaultdict(list)
    for trial_id, text in on_trial.values_list("trial", "text"):
        texts[trial_id].append(text)
    return texts


def _why_spoiled(trial: Trial, told: list[str]) -> str:
    """Return why the trial can no longer answer its original question, or an empty string if it still can."""
    last_session_at = Progress.model_validate(trial.progress).last_session_at
    if not trial.domain.is_active:
        return "Its domain was archived, or lost all its samples."
    if sorted(told) != sorted(trial.texts):
        return "One of its lessons was changed, or left the prompt."
    if timezone.now() - (last_session_at or trial.started_at) > SILENT_AFTER:
        return f"It had no session for {SILENT_AFTER.days} days."
    return ""


def _stop_if_spoiled(trial: Trial, told: list[str]) -> None:
    if reason := _why_spoiled(trial, told):
        stop_trial(trial=trial, signature=Signature(SELFMODEL, reason))

"""Starting and judging trials, in the background."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Sum
from django.utils import timezone

from inventory.agents.leases import attempt
from reliability.domains.changes import SELFMODEL, Signature, changing, settled
from reliability.models import SILENT_AFTER, Domain, Lesson, Trial
from reliability.scoring.score import WEAK_BELOW
from reliability.trials.choosing import LIVE, has_live_sessions, recoveries, untested_lessons
from reliability.trials.lifecycle import changing_trial, conclude, end_as_stopped, start_trial, stop_trial
from reliability.trials.progress import MOST_SAMPLES, Progress, progress_of
from selfmodel_common.errors import SEE_THE_LOG, Refusal
from selfmodel_common.shared.text import counted
from selfmodel_common.transactions import consistent_read

_TURN = 0.04  # Seconds of work between rests, so that a busy site still has time for its writes.
_SAMPLES_A_SECOND = 1000  # A trial rests a second for this many samples, since a long trial costs more to read.
_FEWEST_SESSIONS = 100  # With fewer sessions, "no clear difference" would mean nothing.

_Key = tuple[str, int]
_Counts = tuple[int, int]  # Samples and successes. An amendment changes only the second.
# When this process last looked at a trial or a domain, and the counts then. Losing one costs only another look.
_looks: dict[_Key, tuple[float, _Counts]] = {}


class _Look(NamedTuple):
    key: _Key
    counts: _Counts
    work: Callable[[], object]


def watch_trials() -> None:
    trials = list(Trial.objects.running().filter(domain__correction=None).select_related("domain"))
    told = _told_texts(trials)
    for trial in trials:
        _attempt(trial, partial(_stop_if_spoiled, trial, told[trial.pk]))
    looks = [*_trials_to_judge([trial for trial in trials if trial.is_running]), *_domains_to_try()]
    changed = [look for look in looks if look.key not in _looks or _looks[look.key][1] != look.counts]
    deadline = time.monotonic() + _TURN
    for look in sorted(changed, key=lambda look: _looks.get(look.key, (0, (0, 0)))):
        if time.monotonic() > deadline:
            break
        look.work()
        _looks[look.key] = time.monotonic(), look.counts


def _trials_to_judge(trials: list[Trial]) -> Iterator[_Look]:
    """A project's samples may be in any domain, so its trial waits while a correction has any of the agent's."""
    domains = Domain.objects.filter(agent__in={trial.agent_id for trial in trials if trial.of_a_project})
    totals = domains.values_list("agent").annotate(Sum("sample_count"), Sum("success_count"), Count("correction"))
    of_agents = {agent_id: (samples, successes) for agent_id, samples, successes, busy in totals if not busy}
    for trial in trials:
        counts = trial.domain.totals[1:] if trial.domain else of_agents.get(trial.agent_id)
        rest = Progress.model_validate(trial.progress).samples / _SAMPLES_A_SECOND
        if counts and _has_rested(key := ("trial", trial.pk), rest):
            yield _Look(key, counts, partial(_attempt, trial, partial(judge, trial)))


def _domains_to_try() -> Iterator[_Look]:
    """Yield the domains that may just have recovered: they are healthy, and have failed lately."""
    domains = Domain.objects.active().filter(
        ~Exists(Trial.objects.running().filter(domain=OuterRef("pk"))),
        agent__auto_trials=True,
        correction=None,
        score__gte=WEAK_BELOW,
        recent__contains="0",
        last_sample_at__gt=timezone.now() - LIVE,
    )
    for pk, samples, successes in domains.values_list("id", "sample_count", "success_count"):
        start = partial(_unless_overtaken, partial(_start_in, pk))
        yield _Look(("domain", pk), (samples, successes), partial(attempt, f"Starting a trial in domain {pk}", start))


def _attempt(trial: Trial, work: Callable[[], object]) -> None:
    def give_up() -> None:
        with changing_trial(trial, even_if_busy=True):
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
        has_recovered = not domain.is_weak and recoveries(domain)
        if not (has_recovered and has_live_sessions(domain) and untested_lessons(domain, with_mistakes=False)):
            return None
    with changing(domain):  # Choose the lessons again under the lock, so that no lesson is tried twice.
        signature = Signature(SELFMODEL, "The domain recovered, and these lessons left its prompt.")
        lessons = untested_lessons(domain, with_mistakes=False)
        return start_trial(domain=domain, lessons=lessons, signature=signature, automatic=True)


def judge(trial: Trial) -> None:
    with settled(trial.domain) if trial.domain else consistent_read():
        progress = progress_of(trial)
    is_full = progress.samples == MOST_SAMPLES and not progress.unsettled
    conclusion = "unclear" if progress.conclusion == "running" and is_full else progress.conclusion
    with changing_trial(trial):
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


def _has_rested(key: _Key, seconds: float) -> bool:
    return key not in _looks or time.monotonic() - _looks[key][0] >= seconds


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
    if trial.domain and not trial.domain.is_active:
        return "Its domain was archived, or lost all its samples."
    if trial.domain and sorted(told) != sorted(trial.texts):
        return "One of its lessons was changed, or left the prompt."
    if timezone.now() - (last_session_at or trial.started_at) > SILENT_AFTER:
        return f"It had no session for {SILENT_AFTER.days} days."
    return ""


def _stop_if_spoiled(trial: Trial, told: list[str]) -> None:
    if reason := _why_spoiled(trial, told):
        stop_trial(trial=trial, signature=Signature(SELFMODEL, reason))

"""Storing each run's standing, raising an alert for a run that is worse, and accepting one."""

import time
from collections import Counter
from datetime import timedelta
from functools import partial

from django.db.models import Count, F, Max, Q
from django.utils import timezone

from inventory.agents.leases import attempt
from inventory.agents.locking import writing
from reliability.alerts.rules import RATE, is_news
from reliability.comparing.judging import Judgement
from reliability.comparing.levels import Levels
from reliability.comparing.runs import rates_of
from reliability.diagnosis.assessments import outdate_assessment
from reliability.models import Alert, Domain, Import, Run, Sample
from reliability.recording.runs import judge_again
from selfmodel_common import background

QUIET = timedelta(seconds=3)  # A run whose outcomes are still arriving is not judged.
_TURN = 0.3  # Seconds for each agent.


def judge_runs() -> None:
    for agent_id in set(Run.objects.filter(standing="").values_list("agent", flat=True)):
        attempt(f"Judging the runs of agent {agent_id}", partial(_judge, agent_id))


def _judge(agent_id: int) -> None:
    deadline, state = time.monotonic() + _TURN, _state_of(agent_id)
    lately = Sample.objects.filter(agent=agent_id, occurred_at__gt=timezone.now() - QUIET, imported_in=None)
    arriving = set(lately.values_list("run", flat=True).distinct()) - {None}
    is_importing = Import.objects.filter(agent=agent_id, state__in=Import.WRITING).exists()
    if is_importing or not Run.objects.filter(agent=agent_id, standing="").exclude(pk__in=arriving).exists():
        return
    for judgement in Levels(agent_id).unjudged():
        if (run := judgement.run).pk in arriving:
            continue
        with writing(agent_id):
            if _state_of(agent_id) != state or rates_of([run])[run.pk] != judgement.rate:
                break
            _store(judgement)
        if time.monotonic() > deadline:
            break


def _state_of(agent_id: int) -> object:
    """Return something that changes whenever an import or a reviewer may have outdated a judgement."""
    undone = Count("id", filter=Q(state__in=[Import.State.UNDOING, Import.State.UNDONE]))
    return (
        Import.objects.filter(agent=agent_id).aggregate(Max("stored_at"), undone=undone),
        Run.objects.filter(agent=agent_id).aggregate(Max("accepted_at")),
    )


def _store(judgement: Judgement) -> None:
    """Store the standing. A domain's next assessment opens or closes its alert."""
    run, level = judgement.run, judgement.last.level if judgement.last else judgement.run.pk
    own, runs = Run.objects.filter(pk=run.pk), Run.objects.filter(agent=run.agent_id)
    own.update(standing=run.standing, level=run.level)
    in_trouble = runs.filter(level=level, at__lte=run.at).exclude(alert_on=None)
    told = in_trouble.values_list("alert_on", flat=True).first()
    ending = runs.filter(Q(pk=run.pk) | Q(pk__in=in_trouble)) if run.standing == Run.Standing.GOOD else own
    changed = set(ending.values_list("alert_on", flat=True))
    ending.update(alert_on=None, trouble="")
    later = runs.filter(Q(level=level) | Q(level=F("pk")), at__gt=run.at, standing=Run.Standing.GOOD)
    is_worse = judgement.is_worse and run.standing == Run.Standing.BAD
    if is_worse and (told or (is_news(run.at, timezone.now()) and _is_nearly_whole(judgement))) and not later.exists():
        changed.add(domain_id := told or _most_broken(judgement))
        own.update(alert_on=domain_id, trouble=f"The run “{run}” fails the gate. {judgement.on_change.why}")
    outdate_assessment(*Domain.objects.filter(pk__in=changed - {None}))


def _is_nearly_whole(judgement: Judgement) -> bool:
    """A slow run is judged after each outcome, and so many looks would raise false alerts."""
    return bool(judgement.run.faults) or 10 * len(judgement.missing) <= len(judgement.tasks)


def _most_broken(judgement: Judgement) -> int:
    assert judgement.with_all
    return Counter(change.task.domain.pk for change in judgement.with_all.broken).most_common(1)[0][0]


def accept_run(*, run: Run, by: str) -> None:
    """Let the run pass as it is, and hold later runs to it."""
    with writing(run.agent_id):
        rate = rates_of([run])[run.pk]
        seen = [rate.samples, rate.failures, len(run.faults)]
        judge_again([run.pk], accepted_by=by, accepted_at=timezone.now(), accepted_as=seen)
        in_trouble = Run.objects.filter(agent=run.agent_id, level=run.level).exclude(alert_on=None)
        for alert in Alert.objects.open().filter(domain__in=in_trouble.values("alert_on")).select_related("domain"):
            # The lower level is a drop in the domain too, and the reviewer has accepted that with it.
            if all(kind == "run" or key == RATE for kind, key, *_ in alert.causes):
                alert.domain.alerts.close(f"{by} accepted the run “{run}”.", alert.domain.last_sample_at)
            outdate_assessment(alert.domain)
        in_trouble.update(alert_on=None, trouble="")
    background.wake()

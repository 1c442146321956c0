"""Opening, updating, snoozing and closing alerts. A domain has at most one open alert."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Max, Q
from django.utils import timezone
from pydantic import TypeAdapter

from reliability.alerts.rules import RATE, Cause, causes_of, is_news
from reliability.diagnosis.findings import Finding, Observation
from reliability.diagnosis.history import HISTORY, findings_for
from reliability.domains.changes import Signature, changing, log, quoted
from reliability.domains.samples import oldest_first
from reliability.lessons.grouping import top_failure
from reliability.models import Alert, Domain
from reliability.scoring.evidence import WINDOW
from selfmodel_common.errors import NotFound
from selfmodel_common.shared.mistakes import safe_to_tell
from selfmodel_common.shared.text import counted

SAME_INCIDENT = timedelta(days=1)

_CAUSES = TypeAdapter(list[Cause])
_MOST_CAUSES_TOLD = 3
_LATELY = 20
_QUIET_SAMPLES = 50  # A regression is over once this many samples pass without its failure.
_SAME_INCIDENT_SAMPLES = 50


def follow_incident(
    domain: Domain, history: Sequence[Observation], findings: Sequence[Finding], *, lost_failures: bool
) -> None:
    """Open, update or close the domain's alert. Call this inside `writing`.

    `lost_failures` says that failures have been voided, amended or deleted since the last call.
    """
    now = timezone.now()
    alert = domain.alerts.open().select_for_update().first()
    cleared_at = domain.alerts.aggregate(at=Max("cleared_at"))["at"]
    is_unfounded = bool(alert and lost_failures and not _had_cause(history, alert.heard_until, cleared_at))
    raised = _CAUSES.validate_python(alert.causes) if alert and not is_unfounded else []
    causes = causes_of(history, findings, weak=domain.is_weak, raised=raised, cleared_at=cleared_at, now=now)
    causes += [*_regressions(domain, history, raised, cleared_at), *_worse_runs(domain)]
    if causes:
        causes[0] = _with_top_failure(causes[0], domain)
        _open_or_update(alert or Alert(domain=domain, opened_at=now), causes, history)
    elif alert and alert.kind == "run":
        domain.alerts.close("Its runs were mended, accepted or removed.")
    elif alert and is_unfounded:
        domain.alerts.close("Its failures were voided, amended or removed.")
    elif alert:
        lately = [each.success for each in history[-_LATELY:]]
        counts = f"{sum(lately)} of the last {len(lately)} succeeded."
        # Its causes are over, and so are their counts. They are said again once the alert closes, as what it was.
        alert.summary = f"It is still weak: {counts}" if domain.is_weak else _summary(raised)
        alert.save(update_fields=["summary"])
        if not domain.is_weak:
            has_faded = alert.kind == "finding" and alert.key != RATE and all(each.ongoing for each in findings)
            ending = "It no longer stands out from chance" if has_faded else "It is over"
            domain.alerts.close(f"{ending}: {counts}", history[-1].occurred_at)


def _had_cause(history: Sequence[Observation], at: datetime, cleared_at: datetime | None) -> bool:
    """Return whether the remaining samples would have raised an alert at the time `at`."""
    then = [each for each in history if each.occurred_at <= at]
    if len(history) == HISTORY and len(then) < WINDOW:
        return True  # The samples of that time have left the history, so assume that the alert was right.
    return bool(then and causes_of(then, findings_for(then), weak=True, raised=[], cleared_at=cleared_at, now=at))


def _open_or_update(alert: Alert, causes: list[Cause], history: Sequence[Observation]) -> None:
    """Save the alert with its current causes, and mark it for announcing if the trouble is new."""
    is_outgrown = alert.kind == "regression" != causes[0].kind and not _is_down_to_its_regression(alert, history)
    if not alert.pk or is_outgrown or any(_is_another_trouble(cause, alert, history) for cause in causes):
        alert.news, alert.news_at, alert.heard_until = Alert.News.OPENED, timezone.now(), history[-1].occurred_at
    alert.kind, alert.key = causes[0].kind, causes[0].key
    alert.summary = _summary(causes)
    alert.causes = _CAUSES.dump_python(causes, mode="json")
    alert.save()


def _summary(causes: list[Cause]) -> str:
    return " ".join(cause.summary for cause in causes[:_MOST_CAUSES_TOLD])


def _is_another_trouble(cause: Cause, alert: Alert, history: Sequence[Observation]) -> bool:
    """Return whether the cause is separate from the trouble that was last announced.

    A cause that began just after the last message is most likely the same trouble, so it waits for a day.
    """
    between = sum(alert.heard_until < each.occurred_at < cause.began_at for each in history)
    is_apart = between >= _SAME_INCIDENT_SAMPLES or timezone.now() - alert.news_at > SAME_INCIDENT
    return cause.began_at > alert.heard_until and is_apart


def _is_down_to_its_regression(alert: Alert, history: Sequence[Observation]) -> bool:
    """Return whether the retired failure that the alert names accounts for most of the latest failures."""
    text, count = top_failure(alert.domain_id, among=_LATELY) or ("", 0)
    is_named = quoted(text) in _summary(_CAUSES.validate_python(alert.causes))
    return is_named and 2 * count > sum(not each.success for each in history[-_LATELY:])


def _with_top_failure(cause: Cause, domain: Domain) -> Cause:
    """Add the commonest failure since the trouble began, unless the cause explains more than a rate or a run does."""
    if cause.key != RATE and cause.kind != "run":
        return cause
    # A drop or a run has counts to go by, so it does without a text that is held back from prompts.
    text, count = top_failure(domain.pk, cause.began_at, told_only=cause.kind != "weak") or ("", 0)
    if count < 2:
        return cause
    named = quoted(safe_to_tell(text)) if text else "a text that is held back from prompts."
    return cause._replace(summary=f"{cause.summary} Top failure lately, {count:,}×: {named}")


def _regressions(
    domain: Domain, history: Sequence[Observation], raised: list[Cause], cleared_at: datetime | None
) -> Iterator[Cause]:
    """Yield one cause for each retired failure that has returned, however often the failure has come since."""
    quiet_since = history[-_QUIET_SAMPLES:][0].occurred_at
    back = domain.lessons.in_use().filter(success=False, retired_at__isnull=False, last_seen__gte=quiet_since)
    known = {cause.key for cause in raised}
    for lesson in back.order_by("id"):
        returns = lesson.samples.filter(
            Q(undated=False) | ~Q(run=None), voided=False, occurred_at__gt=lesson.retired_at
        )
        key, first = f"lesson:{lesson.pk}", oldest_first(returns).values_list("occurred_at", flat=True).first()
        if first and (key in known or (is_news(first, timezone.now()) and not (cleared_at and first <= cleared_at))):
            summary = f"A retired failure has returned, {counted(returns.count(), 'time')}: {quoted(lesson.text)}"
            yield Cause("regression", key, summary, first)


def _worse_runs(domain: Domain) -> list[Cause]:
    """Return one cause for the runs that have failed the gate since the last good one, in the latest one's words."""
    runs = list(domain.worse_runs.order_by("at", "id"))
    return [Cause("run", f"run:{runs[-1].level}", runs[-1].trouble, runs[0].at)] if runs else []


def snooze(*, alert: Alert, days: int, by: str) -> None:
    """Snooze the alert, or end its snooze if `days` is 0. A snooze ends with its alert."""
    with changing(alert.domain, even_if_busy=True):
        alerts = alert.domain.alerts.open().filter(pk=alert.pk)
        if not alerts.exists():
            raise NotFound("That alert has just closed, or moved to another domain.")
        if days and alerts.awake().update(snoozed_until=timezone.now() + timedelta(days)):
            log(alert.domain, f"Snoozed its alert for {counted(days, 'day')}", Signature(by, ""))
        if not days and alerts.filter(snoozed_until__gt=timezone.now()).update(snoozed_until=None):
            log(alert.domain, "Ended the snooze of its alert", Signature(by, ""))

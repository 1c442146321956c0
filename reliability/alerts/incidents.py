"""Opening, updating and closing a domain's one alert."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import F, Q
from django.utils import timezone
from pydantic import TypeAdapter

from reliability.audit import top_failure
from reliability.corrections import quoted
from reliability.diagnosis import Finding, Observation
from reliability.incidents import Cause, causes_of, is_news
from reliability.models import Alert, Domain
from reliability.samples import oldest_first
from selfmodel_common.text import counted

_CAUSES = TypeAdapter(list[Cause])
_MOST_CAUSES_TOLD = 3
_LATELY = 20
_QUIET_SAMPLES = 50  # A failure that has returned is over after this many without it.
_SAME_INCIDENT = timedelta(days=1)  # A further cause that comes later than this is told by itself.


def follow_incident(
    domain: Domain, history: Sequence[Observation], findings: Sequence[Finding], *, afresh: bool
) -> None:
    """`afresh` makes the open alert's causes prove themselves again. Call it inside `writing`."""
    now = timezone.now()
    alert = domain.alerts.open().select_for_update().first()
    previous = domain.alerts.exclude(cleared_at=None).order_by("closed_at").last()
    cleared_at = previous.cleared_at if previous else None
    raised = _CAUSES.validate_python(alert.causes) if alert else []
    standing, as_of = ([], alert.opened_at) if alert and afresh else (raised, now)
    causes = causes_of(history, findings, weak=domain.is_weak, raised=standing, cleared_at=cleared_at, now=as_of)
    causes += _regressions(domain, history, raised, cleared_at)
    if causes:
        snoozed_until = previous.snoozed_until if previous else None
        _carry_on(alert or Alert(domain=domain, opened_at=now, snoozed_until=snoozed_until), causes, raised)
    elif alert and not domain.is_weak:
        _close(alert, history, recovered=not afresh)


def _carry_on(alert: Alert, causes: list[Cause], raised: list[Cause]) -> None:
    new = {cause.key for cause in causes} - {cause.key for cause in raised}
    if not alert.pk or (0 < len(new) < len(causes) and timezone.now() - alert.news_at > _SAME_INCIDENT):
        alert.news, alert.news_at = Alert.News.OPENED, timezone.now()
    if causes[0].kind == "weak" and causes[0] not in raised:
        causes[0] = _with_top_failure(causes[0], alert.domain)
    alert.kind, alert.key = causes[0].kind, causes[0].key
    alert.summary = " ".join(cause.summary for cause in causes[:_MOST_CAUSES_TOLD])
    alert.causes = _CAUSES.dump_python(causes, mode="json")
    alert.save()


def _with_top_failure(cause: Cause, domain: Domain) -> Cause:
    top = top_failure(domain.pk, among=_LATELY)
    return cause._replace(summary=f"{cause.summary} Top failure lately, {top[1]}×: {quoted(top[0])}") if top else cause


def _close(alert: Alert, history: Sequence[Observation], *, recovered: bool) -> None:
    lately = [each.success for each in history[-_LATELY:]]
    counts = f"{sum(lately)} of the last {len(lately)} succeeded."
    alert.ending = f"It is over: {counts}" if recovered else f"Its failures were voided or removed: {counts}"
    alert.closed_at = alert.news_at = timezone.now()
    alert.cleared_at = history[-1].occurred_at
    alert.news = Alert.News.CLOSED if alert.told and not alert.is_snoozed else ""
    alert.save()


def _regressions(
    domain: Domain, history: Sequence[Observation], raised: list[Cause], cleared_at: datetime | None
) -> Iterator[Cause]:
    """Each retired failure that has returned is raised once, however often it comes after that."""
    quiet_since = history[-_QUIET_SAMPLES:][0].occurred_at
    back = domain.lessons.filter(success=False, last_seen__gt=F("retired_at"), last_seen__gte=quiet_since)
    known = {cause.key for cause in raised}
    for lesson in back.order_by("id"):
        returns = lesson.samples.filter(
            Q(undated=False) | ~Q(run=None), voided=False, occurred_at__gt=lesson.retired_at
        )
        key, first = f"lesson:{lesson.pk}", oldest_first(returns).values_list("occurred_at", flat=True).first()
        if first and (key in known or (is_news(first, timezone.now()) and not (cleared_at and first <= cleared_at))):
            summary = f"A retired failure has returned, {counted(returns.count(), 'time')}: {quoted(lesson.text)}"
            yield Cause("regression", key, summary, first)

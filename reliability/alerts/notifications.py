"""Announcing opened and closed alerts to the channels, with one message for an incident or for a burst of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Count, Max, Min
from django.urls import reverse
from django.utils import timezone
from pydantic import Field

from inventory.agents.locking import writing
from reliability.alerts.lifecycle import SAME_INCIDENT
from reliability.alerts.rules import RATE
from reliability.channels.messages import Message, enqueue, site_url
from reliability.models import Alert, AlertQuerySet, Channel
from selfmodel_common.api import Reply
from selfmodel_common.shared.text import counted

# Announcements wait for a lull, so that alerts which happen together are sent together.
_LULL, _LONGEST_WAIT = timedelta(seconds=2), timedelta(seconds=5)
_STORM_WAIT = timedelta(minutes=1)  # New alerts wait this long if their agent's alerts keep coming.
_MOST_TOLD_APART = 3
_MOST_NAMED, _MOST_IN_DATA = 10, 100


def announce_alerts() -> None:
    now, waiting = timezone.now(), Alert.objects.awake().exclude(news="")
    if not waiting.exists():
        return
    lately = Alert.objects.open().filter(told=True, news="", news_at__gt=now - 2 * _STORM_WAIT)
    stormy = lately.values("domain__agent").annotate(count=Count("id")).filter(count__gte=_MOST_TOLD_APART)
    overdue = waiting.filter(news_at__lte=now - _STORM_WAIT).values("domain__agent")
    held = {each["domain__agent"] for each in stormy} - {each["domain__agent"] for each in overdue}
    waiting = waiting.exclude(news=Alert.News.OPENED, domain__agent__in=held)
    first, last = waiting.aggregate(first=Min("news_at"), last=Max("news_at")).values()
    if first and (last <= now - _LULL or first <= now - _LONGEST_WAIT):
        announce(waiting)


def announce(waiting: AlertQuerySet) -> None:
    with writing():
        alerts = list(waiting.select_for_update(of=["self"]).select_related("domain__agent").order_by("id"))
        to_tell = [alert for alert in alerts if not _is_old_news(alert)]
        for channel in Channel.objects.all():
            for news in Alert.News.CLOSED, Alert.News.OPENED:
                heard = [
                    each for each in to_tell if each.news == news and channel.agent_id in (None, each.domain.agent_id)
                ]
                for message in _messages(news, heard):
                    enqueue(channel=channel, message=message)
        Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(news="")
        Alert.objects.filter(pk__in=[alert.pk for alert in to_tell]).update(told=True)


def close_and_tell(alerts: AlertQuerySet, ending: str) -> None:
    """Close and announce alerts that are about to be deleted, with no wait for a lull. Call this inside `writing`."""
    now = timezone.now()
    alerts.open().update(news="")
    alerts.open().awake().filter(told=True).update(news=Alert.News.CLOSED)
    alerts.open().update(ending=ending, closed_at=now, news_at=now)
    announce(alerts.exclude(news=""))


def _incident(alert: Alert) -> tuple[int, str]:
    """Return the key of the alert's incident. A lost binary or bad model is one incident across an agent's domains."""
    return alert.domain.agent_id, str(alert.pk) if alert.key == RATE else alert.key


def _is_old_news(alert: Alert) -> bool:
    """Return whether another domain's alert has lately announced the same incident.

    The first alert to close announces the incident's end, so this also marks the other alerts as not told.
    """
    others = Alert.objects.open().filter(domain__agent=alert.domain.agent_id, key=alert.key, told=True, news="")
    if alert.key != RATE and alert.closed_at and alert.cleared_at:
        others.update(told=False)
    is_first_opening = alert.key != RATE and not alert.closed_at and not alert.told
    return is_first_opening and others.filter(news_at__gt=timezone.now() - SAME_INCIDENT).exists()


def _messages(news: str, alerts: Sequence[Alert]) -> Iterator[Message]:
    incidents = defaultdict(list)
    for alert in alerts:
        incidents[_incident(alert)].append(alert)
    for together in incidents.values() if len(incidents) <= _MOST_TOLD_APART else [alerts]:
        items = [as_item(alert).model_dump(mode="json", by_alias=True) for alert in together[:_MOST_IN_DATA]]
        data = {**items[0], "count": len(together), "others": items[1:]}
        yield Message(f"alert.{news}", *_words(together), data)


def _words(alerts: Sequence[Alert]) -> tuple[str, str]:
    """Return the title and the text of a message about the alerts."""
    first = alerts[0]
    state = "Alert closed" if first.closed_at else "Alert"
    if len(alerts) == 1:
        lines = [first.ending, f"It was: {first.summary}"] if first.closed_at else [first.summary]
        return f"{state}: {_name(first)}", "\n".join([*lines, _owner(first), site_url(first.get_absolute_url())])
    lines = [f"{_name(each)}: {each.ending or each.summary} {_owner(each)}" for each in alerts[:_MOST_NAMED]]
    if more := len(alerts) - len(lines):
        lines.append(f"And {more:,} more.")
    return f"{state}: {counted(len(alerts), 'domain')}", "\n".join([*lines, site_url(reverse("alerts"))])


def _name(alert: Alert) -> str:
    return f"{alert.domain.name} ({alert.domain.agent.name})"


def _owner(alert: Alert) -> str:
    return f"Owner: {alert.domain.owner}" if alert.domain.owner else "No owner."


class AlertItem(Reply):
    id: int
    kind: str = Field(description="weak, finding, regression or run")
    agent: str
    domain: str
    summary: str
    owner: str | None
    url: str
    opened_at: datetime
    closed_at: datetime | None
    ending: str | None = Field(description="Why it closed")
    snoozed_until: datetime | None


def as_item(alert: Alert) -> AlertItem:
    return AlertItem(
        id=alert.pk,
        kind=alert.kind,
        agent=alert.domain.agent.name,
        domain=alert.domain.name,
        summary=alert.summary,
        owner=alert.domain.owner or None,
        url=site_url(alert.get_absolute_url()),
        opened_at=alert.opened_at,
        closed_at=alert.closed_at,
        ending=alert.ending or None,
        snoozed_until=alert.snoozed_until if alert.is_snoozed else None,
    )

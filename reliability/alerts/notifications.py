"""Announcing opened and closed alerts to the channels, with one message for an incident or for a burst of them.

Two rules hold. Every open alert that is not snoozed is covered by a message whose end has not been sent. Every opening
that was sent gets its end.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Count, F, Max, Min, Q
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
    now, waiting = timezone.now(), _due(Alert.objects.exclude(news=""))
    if not waiting.exists():
        return
    lately = Alert.objects.open().filter(told=True, news="", news_at__gt=now - 2 * _STORM_WAIT)
    stormy = lately.values("domain__agent").annotate(count=Count("id")).filter(count__gte=_MOST_TOLD_APART)
    overdue = waiting.filter(news_at__lte=now - _STORM_WAIT).values("domain__agent")
    held = {each["domain__agent"] for each in stormy} - {each["domain__agent"] for each in overdue}
    waiting = waiting.exclude(news=Alert.News.OPENED, domain__agent__in=held)
    first, last = waiting.aggregate(first=Min("news_at"), last=Max("news_at")).values()
    if first and (last <= now - _LULL or first <= now - _LONGEST_WAIT):
        announce(Alert.objects.exclude(news="").exclude(news=Alert.News.OPENED, domain__agent__in=held))


def announce(waiting: AlertQuerySet) -> None:
    with writing():
        ids = waiting.locked()
        channels = list(Channel.objects.staying())
        for news in Alert.News.CLOSED, Alert.News.OPENED:  # Ends go first, since one may uncover other alerts.
            alerts = _loaded(_due(Alert.objects.filter(pk__in=ids, news=news)))
            for channel in channels:
                _tell(channel, news, alerts)
            Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(news="", told=True, told_key=F("key"))


def close_and_tell(alerts: AlertQuerySet, ending: str) -> None:
    """Close and announce alerts that are about to be deleted, with no wait for a lull. Call this inside `writing`."""
    alerts.close(ending)
    announce(alerts.exclude(news=""))


def tell_new_channel(channel: Channel) -> None:
    """Tell the channel of the openings that it missed, as it will hear their ends. Call this inside `writing`."""
    told = Alert.objects.filter(pk__in=Alert.objects.open().locked(), told=True)
    _tell(channel, Alert.News.OPENED, _loaded(told))


def _due(waiting: AlertQuerySet) -> AlertQuerySet:
    """Leave out the openings that are snoozed, or covered by a message that named their cause in another domain.

    These keep their news, so each is told as soon as its snooze ends, or its cover is snoozed or has its end sent.
    """
    if not (rows := list(waiting.awake().values_list("id", "told", "domain__agent", "key", "news_at"))):
        return waiting.none()
    standing = Alert.objects.awake().filter(Q(closed_at=None) | Q(news=Alert.News.CLOSED), told_key=F("key"))
    latest = standing.exclude(key=RATE).values_list("domain__agent", "key").annotate(Max("news_at"))
    covers_until = {(agent, key): at + SAME_INCIDENT for agent, key, at in latest}
    due = [pk for pk, told, agent, key, at in rows if told or at >= covers_until.get((agent, key), at)]
    return waiting.filter(pk__in=due)


def _loaded(alerts: AlertQuerySet) -> list[Alert]:
    return list(alerts.select_related("domain__agent").order_by("id"))


def _tell(channel: Channel, news: str, alerts: Sequence[Alert]) -> None:
    for message in _messages(news, [each for each in alerts if channel.agent_id in (None, each.domain.agent_id)]):
        enqueue(channel=channel, message=message)


def _incident(alert: Alert) -> tuple[int, str]:
    """Return the key of the alert's incident. A lost binary or bad model is one incident across an agent's domains."""
    return alert.domain.agent_id, str(alert.pk) if alert.key == RATE else alert.key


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

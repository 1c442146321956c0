"""The weekly digest of the audit."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import cache, partial
from typing import Any

from django.urls import reverse
from django.utils import timezone

from inventory.agents.leases import attempt
from inventory.agents.locking import writing
from inventory.models import Agent
from reliability.audit.costliest import costliest_mistakes, mistake_sentence
from reliability.audit.rows import row_for
from reliability.audit.sections import SECTIONS, Period, Scope, by_section, movements, period_of
from reliability.channels.messages import Message, enqueue, site_url
from reliability.models import Channel, Correction
from reliability.scoring.score import percent_text
from selfmodel_common.errors import SEE_THE_LOG
from selfmodel_common.shared.text import counted, one_line

_MONDAYS_AT = time(9)
_WEEK = timedelta(days=7)
_NAMED_IN_A_SECTION = 5
_TOLD_OF_A_DOMAIN = ("domain", "agent", "owner", "then", "now", "evidence", "finding")
_TOLD_OF_A_MISTAKE = ("rule", "text", "domain", "agent", "projects", "sessions", "calls", "told")


def next_digest_time() -> datetime:
    now = timezone.localtime(timezone=timezone.get_default_timezone())
    this_week = datetime.combine(now.date() - timedelta(now.weekday()), _MONDAYS_AT, now.tzinfo)
    return this_week if this_week > now else this_week + _WEEK


def queue_digests() -> None:
    """Queue the digests that are due. A digest covers the last seven days, even if earlier weeks were missed."""
    due = Channel.objects.filter(digest_due_at__lte=timezone.now()).exclude(url="")
    if Correction.objects.under_way().exists():
        return  # The digest would report scores that are only half corrected.
    digest_of = cache(_digest)

    def queue(channel: Channel) -> None:
        message = digest_of(channel.agent)
        with writing():
            if due.filter(pk=channel.pk).update(digest_due_at=next_digest_time()):
                enqueue(channel=channel, message=message)

    def give_up(channel: Channel) -> None:
        problem = f"Selfmodel failed to write the weekly digest. {SEE_THE_LOG}"
        with writing():
            due.filter(pk=channel.pk).update(digest_due_at=next_digest_time(), error=problem, failed_at=timezone.now())

    for channel in due.select_related("agent"):
        attempt(f"The digest for channel {channel.pk}", partial(queue, channel), partial(give_up, channel))


def _digest(agent: Agent | None) -> Message:
    since = timezone.localdate() - _WEEK
    period = period_of(since, None)
    found = [each for each in movements(period) if agent is None or each.domain.agent_id == agent.pk]
    sections = [
        {
            "name": name,
            "title": SECTIONS[name],
            "count": len(members),
            "domains": [_entry(row_for(each, period)) for each in members[:_NAMED_IN_A_SECTION]],
        }
        for name, members in by_section(found, period).items()
    ]
    mistakes = costliest_mistakes(period, Scope(agent.pk if agent else None))
    url = site_url(f"{reverse('audit')}?since={since}")
    data = {
        "agent": agent.name if agent else None,
        "since": period.start.isoformat(),
        "until": period.end.isoformat(),
        "mistakes": [
            {name: row[name] for name in _TOLD_OF_A_MISTAKE} | {"url": site_url(row["url"])} for row in mistakes
        ],
        "sections": sections,
        "url": url,
    }
    title = f"Selfmodel's weekly audit{f' of {agent.name}' if agent else ''}"
    return Message("audit.digest", title, "\n".join([*_lines(period, len(found), mistakes, sections), "", url]), data)


def _entry(row: dict[str, object]) -> dict[str, object]:
    return {name: row[name] for name in _TOLD_OF_A_DOMAIN}


def _lines(
    period: Period, domains: int, mistakes: list[dict[str, Any]], sections: list[dict[str, Any]]
) -> Iterator[str]:
    start = timezone.localtime(period.start)
    filled = [section for section in sections if section["count"]]
    counts = "; ".join(f"{section['title']}: {section['count']:,}" for section in filled)
    calm = "No score needs attention" if mistakes else "Nothing needs attention"
    yield f"{counted(domains, 'domain')}, since {start.day} {start:%b %Y}. {counts or calm}."
    if mistakes:
        yield "\nCostliest mistakes"
        yield from (one_line(f"• {mistake_sentence(row)}") for row in mistakes)
    for section in filled:
        yield f"\n{section['title']}"
        yield from map(_line, section["domains"])
        if more := section["count"] - len(section["domains"]):
            yield f"• and {more:,} more"


def _line(entry: dict[str, Any]) -> str:
    score = f"{entry['domain']} ({entry['agent']}) scores {percent_text(entry['now'])}: {entry['evidence']}."
    owner = f"Owner: {entry['owner']}." if entry["owner"] else ""
    return one_line(f"• {score} {entry['finding']} {owner}")

"""Telling admins that an agent is past its quota, or that the disk is nearly full."""

from django.db.models import Q
from django.urls import reverse

from inventory.agents.locking import writing
from inventory.agents.quota import quota, quota_text, share_tally, used_up
from inventory.models import AdminAction, Agent, DailyUse
from reliability.channels.messages import Message, enqueue, site_url
from reliability.models import Channel
from selfmodel_common.disk import is_disk_low, measure_reusable

_ADVICE = "Its reports are refused until midnight. If it is looping, revoke its key. If not, raise SELFMODEL_DAILY_MB."
_LOW_DISK = "The disk is nearly full, so agents' reports and imports are refused. Free some space, or delete data."


def watch_limits() -> None:
    measure_reusable()
    share_tally()
    for use in used_up():
        if use.told_at_quota < quota():
            with writing():
                if DailyUse.objects.filter(pk=use.pk, told_at_quota__lt=quota()).update(told_at_quota=quota()):
                    _tell(use.agent)


def warnings_for_admins() -> list[str]:
    """Return what every page should say. It takes no query."""
    warnings = [f"{_headline(use.agent)}. {_ADVICE}" for use in used_up()]
    return [_LOW_DISK, *warnings] if is_disk_low() else warnings


def _headline(agent: Agent) -> str:
    return f"The agent “{agent.name}” has stored its daily quota of {quota_text()}"


def _tell(agent: Agent) -> None:
    AdminAction.objects.create(by="Selfmodel", action=_headline(agent))
    url = site_url(reverse("settings"))
    data = {"agent": agent.name, "quotaBytes": quota(), "url": url}
    for channel in Channel.objects.staying().filter(Q(agent=None) | Q(agent=agent)).exclude(url=""):
        enqueue(channel=channel, message=Message("agent.over_quota", _headline(agent), f"{_ADVICE}\n{url}", data))

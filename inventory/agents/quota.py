"""Each agent's daily quota of stored bytes.

A write only reads and adds to this process's tally, so it costs no query. Background work adds the tally to the
database, and reads back what all servers have counted. A kill loses a moment's count, which only favours the agent.
"""

import threading
from collections import Counter
from datetime import date, datetime, time, timedelta
from math import ceil

from django.conf import settings
from django.utils import timezone

from inventory.agents.locking import writing
from inventory.models import Agent, DailyUse
from selfmodel_common.errors import TooMany

ROW = 300  # Bytes that a row takes besides its text, with its place in the indexes.

_lock = threading.Lock()
_unsaved: Counter[int] = Counter()  # By agent id, as is `_saved`.
_saved: dict[int, DailyUse] = {}


def size_of(*texts: str, rows: int = 1) -> int:
    return rows * ROW + len("".join(texts).encode(errors="replace"))


def charge(agent_id: int, size: int) -> None:
    """Count bytes that have been committed."""
    with _lock:
        _unsaved[agent_id] += size


def quota() -> int:
    """Return the quota in bytes, or 0 if there is none."""
    return int(settings.DAILY_MB * 1024 * 1024)


def quota_text() -> str:
    return f"{settings.DAILY_MB:,.10g} MB"


def today() -> date:
    return timezone.localdate(timezone=timezone.get_default_timezone())


def has_room(agent_id: int, size: int = 1) -> bool:
    use = _saved.get(agent_id)
    saved = use.stored if use and use.day >= today() else 0
    return not quota() or saved + _unsaved[agent_id] + size <= quota()


def require_quota(agent_id: int) -> None:
    if not has_room(agent_id):
        midnight = datetime.combine(today() + timedelta(days=1), time(), timezone.get_default_timezone())
        raise TooMany(
            f"This agent has stored its daily quota of {quota_text()}. An admin can raise SELFMODEL_DAILY_MB.",
            retry_after=max(1, ceil((midnight - timezone.now()).total_seconds())),
        )


def used_up() -> list[DailyUse]:
    """Return today's use by the agents that are past their quota, as last read."""
    return [use for use in _saved.values() if use.day >= today() and 0 < quota() <= use.stored]


def share_tally() -> None:
    global _saved
    with _lock:
        sizes = +_unsaved
    if sizes:
        _save(sizes)
    try:
        _saved = {use.agent_id: use for use in DailyUse.objects.filter(day__gte=today()).select_related("agent")}
    finally:
        with _lock:
            _unsaved.subtract(sizes)


def _save(sizes: Counter[int]) -> None:
    with writing():  # It takes no agent's lock, and every server locks these rows in the same order.
        for agent_id in Agent.objects.filter(pk__in=sizes).order_by("id").values_list("id", flat=True):
            use, _ = DailyUse.objects.select_for_update().get_or_create(agent_id=agent_id, defaults={"day": today()})
            if use.day < today():
                use.day, use.stored, use.told_at_quota = today(), 0, 0
            use.stored += sizes[agent_id]
            use.save()

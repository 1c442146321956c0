"""Finding the domains whose successes have lately been amended to failures, and how long that takes."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from reliability.models import Sample
from reliability.scoring.settling import RARE, REMEMBERED, settling_time

_MOST_READ = 5000  # For each agent.


def settling_times(agent_ids: Collection[int], until: datetime) -> dict[int, timedelta]:
    """Return the settling time, by id, of each domain with a late failure. It is zero unless they are a pattern."""
    lately = Sample.objects.filter(overturned_at__isnull=False, overturned_at__range=(until - REMEMBERED, until))
    by_domain = defaultdict(list)
    for agent_id in set(lately.filter(agent__in=agent_ids).values_list("agent", flat=True).distinct()):
        # The domain and the voiding are left to Python, so that the database takes the index of these few samples.
        rows = lately.filter(agent=agent_id).order_by("-overturned_at")[:_MOST_READ]
        for domain_id, voided, occurred, overturned in rows.values_list(
            "domain", "voided", "occurred_at", "overturned_at"
        ):
            if overturned and not voided:
                by_domain[domain_id].append((occurred, overturned))
    return {domain_id: _settling_time(domain_id, pairs, until) for domain_id, pairs in by_domain.items()}


def _settling_time(domain_id: int, pairs: list[tuple[datetime, datetime]], until: datetime) -> timedelta:
    if not settling_time(pairs, among=0):
        return timedelta()
    since = Sample.objects.filter(domain=domain_id, voided=False, occurred_at__range=(min(pairs)[0], until))
    return settling_time(pairs, among=since.values("id")[: RARE * len(pairs) + 1].count())

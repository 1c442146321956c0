"""Finding the domains whose successes have lately been amended to failures, and how long that takes."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from reliability.models import Sample
from reliability.scoring.settling import REMEMBERED, settling_time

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
    return {domain_id: settling_time(pairs) for domain_id, pairs in by_domain.items()}

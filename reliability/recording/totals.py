"""The running totals that a transaction's outcomes change, kept in memory and saved once at its end.

PostgreSQL keeps every version of a row until the commit, and reads them all to check each sample that refers to it.
Saving after every batch would make a long import quadratic.
"""

from datetime import datetime

from inventory.hosts import see_host
from inventory.models import Host
from reliability.models import Domain, Lesson
from selfmodel_common.sql.storing import Update, update_together

_MAX_HELD = 10_000


class PendingTotals:
    def __init__(self) -> None:
        self.domains: dict[int, Domain] = {}
        self.lessons: dict[int, Lesson] = {}
        self.hosts_seen: dict[Host, datetime] = {}

    def save_if_large(self) -> None:
        if len(self.lessons) + len(self.hosts_seen) > _MAX_HELD:
            self.save()

    def save(self) -> None:
        update_together(
            Update.of(Domain, self.domains.values(), Domain.TOTAL_FIELDS),
            Update.of(Lesson, self.lessons.values(), Lesson.TOTAL_FIELDS),
        )
        for host, at in self.hosts_seen.items():
            see_host(agent_id=host.agent_id, name=host.name, at=at, known=host)
        self.domains, self.lessons, self.hosts_seen = {}, {}, {}

"""The running totals that a transaction's outcomes change, kept in memory and saved once at its end.

PostgreSQL keeps every version of a row until the commit, and reads them all to check each sample that refers to it.
Saving after every batch would make a long import quadratic.
"""

from datetime import datetime

from inventory.hosts import see_host
from inventory.models import Host
from reliability import ledger
from reliability.models import Domain, Lesson

_MAX_HELD = 10_000


class Tally:
    def __init__(self) -> None:
        self.domains: dict[int, Domain] = {}
        self.lessons: dict[int, Lesson] = {}
        self.hosts_seen: dict[Host, datetime] = {}

    def make_room(self) -> None:
        if len(self.lessons) + len(self.hosts_seen) > _MAX_HELD:
            self.save()

    def save(self) -> None:
        ledger.save_totals(self.domains.values())
        ledger.save_sightings(self.lessons.values())
        for host, at in self.hosts_seen.items():
            see_host(agent_id=host.agent_id, name=host.name, at=at, known=host)
        self.domains, self.lessons, self.hosts_seen = {}, {}, {}

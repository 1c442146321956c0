"""The `verify` command, which checks the stored scores and counts against a replay of the samples."""

from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import Error

from reliability.models import Domain
from reliability.recording.verifying import disagreements
from selfmodel_common.shared.text import counted, one_line
from selfmodel_common.transactions import consistent_read


class Command(BaseCommand):
    help = "Replay every domain, and report each stored score or count that disagrees. The server can keep running."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        try:
            with consistent_read(patient=True):
                domains = list(Domain.objects.select_related("agent").order_by("id"))
                found = sum(self.report(domain) for domain in domains)
        except Error as error:
            advice = "Check SELFMODEL_DATA_DIR and DATABASE_URL, and run migrate after an upgrade."
            raise CommandError(f"Cannot read the database ({one_line(str(error))}). {advice}") from error
        if found:
            raise CommandError(f"Found {counted(found, 'disagreement')}.")
        samples = counted(sum(domain.sample_count for domain in domains), "sample")
        self.stdout.write(f"Replayed {samples} in {counted(len(domains), 'domain')}. Everything agrees.")

    def report(self, domain: Domain) -> int:
        found = 0
        for disagreement in disagreements(domain):
            self.stdout.write(f"{domain.agent.name} / {domain.name}: {disagreement}")
            found += 1
        return found

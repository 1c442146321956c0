"""What the background work has found in each domain."""

from django.db import models

from inventory.agents.leases import Leased
from reliability.models.outcomes import Domain


class StoredAssessment(Leased):
    """It is up to date while its count and score are those of the domain, so a write never has to touch it."""

    domain = models.OneToOneField(Domain, models.CASCADE, related_name="assessment")
    claimed_at = models.DateTimeField()
    sample_count = models.PositiveBigIntegerField(default=0)
    failure_count = models.PositiveBigIntegerField(default=0)
    score = models.FloatField(default=0)
    content = models.JSONField(null=True)
    breakdowns = models.JSONField(null=True)
    has_trouble = models.BooleanField(default=False)

    @property
    def lock_id(self) -> int:
        return self.domain.agent_id


class StoredStretch(models.Model):
    """A hundred samples in a row, summed up for the chart. A domain's follow on from its first sample, by id."""

    domain = models.ForeignKey(Domain, models.CASCADE, db_index=False, related_name="stretches")
    first_id = models.BigIntegerField(help_text="That of its first sample")
    next_id = models.BigIntegerField(help_text="That of the sample after its last")
    next_at = models.DateTimeField(help_text="When that one occurred")
    failures = models.PositiveIntegerField()
    lowest = models.FloatField()
    mean = models.FloatField()

    SIZE = 100

    class Meta:
        indexes = [models.Index(fields=["domain", "next_at"], name="stretch_by_domain")]

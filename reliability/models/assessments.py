"""What the background work stores about each domain: its assessment, and the summaries for its chart."""

from django.db import models

from inventory.agents.leases import Leased
from reliability.models.outcomes import Domain


class StoredAssessment(Leased):
    """A domain's latest assessment.

    An assessment is up to date while its count and score match the domain's, so a write never has to touch it.
    """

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
    """A summary of 100 consecutive samples, for the chart.

    In the order of their ids, a domain's stretches cover its history from the first sample on, with no gaps.
    """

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

"""What the background work has found in each domain."""

from django.db import models

from reliability.models.outcomes import Domain


class StoredAssessment(models.Model):
    """It is up to date while its count and score are those of the domain, so a write never has to touch it."""

    domain = models.OneToOneField(Domain, models.CASCADE, related_name="assessment")
    claimed_at = models.DateTimeField()
    sample_count = models.PositiveBigIntegerField(default=0)
    failure_count = models.PositiveBigIntegerField(default=0)
    score = models.FloatField(default=0)
    content = models.JSONField(null=True)
    breakdowns = models.JSONField(null=True)
    has_trouble = models.BooleanField(default=False)

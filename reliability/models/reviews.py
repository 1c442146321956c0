"""What people did and decided."""

from django.db import models
from django.urls import reverse

from reliability.models.outcomes import Domain


class LogEntry(models.Model):
    """What a person did to a domain, or said about it."""

    domain = models.ForeignKey(Domain, models.PROTECT, related_name="log")
    at = models.DateTimeField(db_index=True)
    by = models.TextField()
    action = models.TextField()
    why = models.TextField()
    merged_id = models.BigIntegerField(null=True, help_text="For a merge, the id of the domain that is now this one")

    class Meta:
        verbose_name_plural = "log entries"


class Review(models.Model):
    """A finished review. It copies what it showed, so that later corrections leave the record as it was."""

    follows = models.BigIntegerField(unique=True, help_text="The id of the review before, or 0: one may follow each")
    finished_at = models.DateTimeField()
    finished_by = models.TextField()
    period_start = models.DateTimeField()
    period_end = models.DateTimeField()
    summary = models.TextField()
    sections = models.JSONField()
    decisions = models.JSONField()

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.pk])

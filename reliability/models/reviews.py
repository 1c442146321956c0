"""The log of what people did to domains, and the records of finished reviews."""

from django.db import models
from django.urls import reverse

from inventory.models import Agent
from reliability.models.outcomes import Domain


class LogEntry(models.Model):
    """What a person did to a domain, or said about it."""

    domain = models.ForeignKey(Domain, models.PROTECT, related_name="log")
    at = models.DateTimeField(db_index=True)
    by = models.TextField()
    action = models.TextField()
    why = models.TextField()
    review = models.ForeignKey("Review", models.PROTECT, null=True, db_index=False, related_name="+")
    trial = models.ForeignKey("Trial", models.PROTECT, null=True, db_index=False, related_name="+")
    merged_id = models.BigIntegerField(null=True, help_text="For a merge, the id of the domain that is now this one")

    class Meta:
        verbose_name_plural = "log entries"


class Review(models.Model):
    """A finished review. It stores a copy of what the audit showed, so that later corrections do not change it."""

    follows = models.BigIntegerField(unique=True, help_text="The id of the review before, or 0: one may follow each")
    finished_at = models.DateTimeField()
    finished_by = models.TextField()
    period_start = models.DateTimeField()
    period_end = models.DateTimeField()
    summary = models.TextField()
    sections = models.JSONField()
    mistakes = models.JSONField(default=list, help_text="The costliest of the period")
    handover = models.JSONField(null=True, help_text="What could be handed over. Releases 1 and 2 kept none")
    decisions = models.JSONField()
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, db_index=False, related_name="+")
    owner = models.TextField(default="", help_text="With the agent, the filters that it was held under")
    of_the_past = models.BooleanField(default=False, help_text="It was of earlier dates, so no period starts from it")
    scores = models.JSONField(null=True, help_text="By domain id, as the team then knew them. Release 1 kept none")

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.pk])

    @property
    def subject(self) -> str:
        """Describe the review's filters in words. The text is empty if the review covered every domain."""
        return ", ".join(filter(None, [self.agent.name if self.agent else "", self.owner and f"owner {self.owner}"]))

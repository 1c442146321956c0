"""Agents, and what is kept about each besides its work."""

from django.db import models


class Agent(models.Model):
    name = models.TextField()
    key = models.CharField(max_length=32, unique=True)
    trace_url = models.TextField(default="", help_text="The address of a trace, with {traceId} and perhaps {spanId}")
    auto_trials = models.BooleanField(default=True, help_text="A trial starts when a weak domain recovers")
    approved_only = models.BooleanField(default=False, help_text="It is told only lessons that a person has approved")

    class Meta:
        ordering = ["id"]
        permissions = [("review", "Can record, correct and curate")]

    def __str__(self) -> str:
        return self.name


class FormerAgentName(models.Model):
    """A name from before a rename, which still leads to its agent."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="former_names")
    name = models.TextField()
    key = models.CharField(max_length=32, unique=True)


class DailyUse(models.Model):
    """How much an agent stored on the last day that it stored anything."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    day = models.DateField()
    stored = models.PositiveBigIntegerField(default=0, help_text="In bytes, as an estimate")
    told_at_quota = models.PositiveBigIntegerField(default=0, help_text="The quota that admins were told it has used")


class ErasedValue(models.Model):
    """What an erasing made of a whole name, id or text. `agents/erased.py` says how the old value is recognised."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    fingerprint = models.CharField(max_length=32)
    replacement = models.TextField()
    leads_to = models.CharField(max_length=32, db_index=True, help_text="The fingerprint of the replacement")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "fingerprint"], name="one_replacement_per_value")]

"""Runs, with what the gate remembers of each."""

from datetime import datetime

from django.db import models
from django.db.models import Q
from django.urls import reverse

from inventory.models import Agent
from selfmodel_common.shared.text import fold


def task_key(name: str) -> str:
    """Return the form in which tasks are compared. Letter case counts in a test's id, as in `test_up[a]`."""
    return name if "::" in name or "[" in name else fold(name)


class Run(models.Model):
    """One execution of an eval suite, or one build."""

    class Standing(models.TextChoices):
        GOOD = "good"  # Later runs are compared with it.
        BAD = "bad"

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="runs")
    name = models.TextField()
    key = models.CharField(max_length=32)
    at = models.DateTimeField(help_text="The time of the first sample that arrived")
    faults = models.JSONField(default=list, help_text="Those of its files' faults that no later file has mended")
    standing = models.CharField(max_length=4, choices=Standing, default="", help_text="Empty until it is judged")
    level = models.BigIntegerField(null=True, help_text="The id of the run that set the level that it is held to")
    trouble = models.TextField(default="", help_text="Why it is worse, until it is mended or accepted")
    alert_on = models.ForeignKey("Domain", models.SET_NULL, null=True, related_name="worse_runs")
    accepted_by = models.TextField(default="")
    accepted_at = models.DateTimeField(null=True)
    accepted_as = models.JSONField(null=True, help_text="Its numbers of samples, failures and faults at that time")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="one_run_per_name")]
        indexes = [models.Index(fields=["agent"], condition=Q(standing=""), name="run_to_judge")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def position(self) -> tuple[datetime, int]:
        return self.at, self.pk

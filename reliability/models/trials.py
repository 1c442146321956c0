"""Tests of whether lessons help."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from reliability.models.outcomes import Domain


class TrialQuerySet(models.QuerySet["Trial"]):
    def running(self) -> Self:
        return self.filter(ended_at=None)


class Trial(models.Model):
    """A test in which half of an agent's sessions always get some of one domain's lessons."""

    class State(models.TextChoices):
        RUNNING = "running", "Running"
        HELPS = "helps", "Helps"
        HURTS = "hurts", "Hurts"
        UNCLEAR = "unclear", "No clear difference"
        STOPPED = "stopped", "Stopped"

    domain = models.ForeignKey(Domain, models.PROTECT, related_name="trials")
    texts = models.JSONField(help_text="The lessons as they were worded at the start")
    withholds = models.BooleanField(help_text="The other half never gets them, even while the domain is weak")
    started_at = models.DateTimeField()
    started_by = models.TextField()
    state = models.CharField(max_length=7, choices=State, default=State.RUNNING)
    ended_at = models.DateTimeField(null=True)
    ending = models.TextField(help_text="Why it was stopped")
    progress = models.JSONField(default=dict, help_text="As of the last look")

    objects = TrialQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["domain"], condition=Q(ended_at=None), name="one_running_trial"),
            models.CheckConstraint(
                condition=Q(state="running", ended_at=None) | ~Q(state="running") & ~Q(ended_at=None),
                name="trial_runs_until_it_ends",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("trial", args=[self.pk])

    @property
    def is_running(self) -> bool:
        return self.ended_at is None

    def end(self, state: State, ending: str = "") -> None:
        self.state, self.ending, self.ended_at = state, ending, timezone.now()
        self.save()

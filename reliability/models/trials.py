"""Tests of whether lessons help."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from inventory.models import Agent
from reliability.models.outcomes import Domain


class TrialQuerySet(models.QuerySet["Trial"]):
    def running(self) -> Self:
        return self.filter(ended_at=None)


class Trial(models.Model):
    """A test in which half of the sessions get some lessons of one domain, or else a project's repeated mistakes."""

    class State(models.TextChoices):
        RUNNING = "running", "Running"
        HELPS = "helps", "Helps"
        HURTS = "hurts", "Hurts"
        UNCLEAR = "unclear", "No clear difference"
        STOPPED = "stopped", "Stopped"

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="trials")
    domain = models.ForeignKey(Domain, models.CASCADE, null=True, related_name="trials")
    project = models.TextField(default="", help_text="If it has no domain. Blank is the work that names no project")
    in_force = models.BooleanField(default=False, help_text="It withholds a project's mistakes: it runs, or they hurt")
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
            models.UniqueConstraint(fields=["agent", "project"], condition=Q(in_force=True), name="one_trial_in_force"),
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

    @property
    def of_a_project(self) -> bool:
        return self.domain_id is None

    def end(self, state: State, ending: str = "") -> None:
        self.in_force &= state == self.State.HURTS
        self.state, self.ending, self.ended_at = state, ending, timezone.now()
        self.save()

"""The machines and containers that agents run on."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from inventory.models.agents import Agent
from selfmodel_common.conditions import holds

HOST_LIFETIME = timedelta(days=30)
SHORT_LIFE = timedelta(hours=2)  # A CI runner's reports span less than this.


def _live_now() -> Q:
    now = timezone.now()
    reporting = Q(new_since=None, last_seen__gt=now - HOST_LIFETIME) | Q(last_seen__gt=now - SHORT_LIFE)
    return Q(archived_at=None) & (reporting | Q(listed_at__gt=now - HOST_LIFETIME))


class HostQuerySet(models.QuerySet["Host"]):
    def current(self) -> Self:
        """Return the hosts that are neither archived nor long silent."""
        return self.filter(archived_at=None, last_seen__gt=timezone.now() - HOST_LIFETIME)

    def live(self) -> Self:
        """Return the hosts that pages show: current hosts that are not short-lived, and any that a person listed."""
        return self.filter(_live_now())


class Host(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="hosts")
    name = models.TextField()
    key = models.CharField(max_length=32)
    # While the host is being deleted, its key is kept here, and `key` holds a value that no name leads to.
    former_key = models.CharField(max_length=32, null=True)  # noqa: DJ001 (Queries fall back to `key` on null.)
    last_seen = models.DateTimeField()
    new_since = models.DateTimeField(null=True, help_text="Its first report, until it has outlasted a CI job")
    listed_at = models.DateTimeField(null=True, help_text="When a person last added or restored it")
    archived_at = models.DateTimeField(null=True)
    # The snapshot and the time of the latest survey, from any session.
    snapshot = models.ForeignKey("Snapshot", models.PROTECT, null=True, related_name="+")
    surveyed_at = models.DateTimeField(null=True)

    objects = HostQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="one_host_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("host", args=[self.pk])

    @property
    def label(self) -> str:
        """The host's name with its agent's, for lists that mix agents. Two agents on one machine are two hosts."""
        return f"{self.name} ({self.agent})"

    @property
    def is_live(self) -> bool:
        return holds(_live_now(), self)

    @property
    def why_not_live(self) -> str:
        if self.is_live:
            return ""
        return "archived" if self.archived_at else "short-lived" if self.new_since else "silent"

    @property
    def list_order(self) -> tuple[bool, bool, str, int]:
        """A sort key. Established hosts come before new hosts, which may be CI runners that have only just finished."""
        return not self.is_live, self.new_since is not None, self.name.casefold(), self.pk

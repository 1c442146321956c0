"""Gaps, with their reports and closings."""

from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

from django.db import models
from django.db.models import Exists, F, Max, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from inventory.capabilities import NOT_FOUND, NOT_LISTED, UNAVAILABLE, capability_key
from inventory.models.agents import Agent
from inventory.models.hosts import Host
from inventory.models.surveys import Item, Survey
from selfmodel_common.conditions import holds
from selfmodel_common.shared.text import fold

AUTOMATIC_GAP_LIFETIME = timedelta(days=7)
MAX_TASKS = 10


def _since_closing(field: str) -> Q:
    return ~Q(**{field: None}) & (Q(closed_at=None) | Q(**{f"{field}__gt": F("closed_at")}))


_REPORTED, _DELIBERATE = _since_closing("last_reported"), _since_closing("last_deliberate")
_AUTOMATIC = Q(last_deliberate=None) | Q(closed_at__isnull=False, last_deliberate__lte=F("closed_at"))
# An echo is an automatic gap that only repeats what a survey said.
_ECHO = _AUTOMATIC & (Q(why=NOT_LISTED) | Q(why=UNAVAILABLE) | Q(why__startswith=f"{UNAVAILABLE}: "))


def _open_now() -> Q:
    return _DELIBERATE | _REPORTED & Q(last_reported__gt=timezone.now() - AUTOMATIC_GAP_LIFETIME)


class GapQuerySet(models.QuerySet["Gap"]):
    def open(self) -> Self:
        return self.filter(_open_now())

    def standing(self, survey: Survey | None = None) -> Self:
        """Return the open gaps that the survey does not disprove. The default is each host's latest survey."""
        snapshot = survey.snapshot_id if survey else OuterRef("host__snapshot")
        surveyed_at = survey.last_at if survey else F("host__surveyed_at")
        listed = Exists(Item.objects.of([snapshot]).filter(key=OuterRef("key"), available=True))
        found_since = _AUTOMATIC & Q(why=NOT_FOUND, last_reported__lte=surveyed_at)
        return self.open().exclude((_ECHO | found_since) & listed)

    def with_installed_since(self, snapshot_id: int | None) -> Self:
        """Mark the deliberate gaps whose capability the snapshot has, and a survey first saw after their last report.

        Such a gap stays open, since the capability may have been there, and broken, all along.
        """
        items = Item.objects.filter(key=OuterRef("key"), available=True)
        seen = items.filter(host=OuterRef("host"), snapshot__taken_at__gt=OuterRef("last_deliberate"))
        return self.annotate(installed_since=Exists(items.of([snapshot_id])) & Exists(seen.filter(renewed=True)))

    def first_hand(self) -> Self:
        """Leave out the gaps that only repeat what a survey said."""
        return self.exclude(_ECHO)


class Task(NamedTuple):
    """One thing that a gap keeps the agent from doing."""

    what: str
    why: str


class Gap(models.Model):
    """Something the agent could not do on a host. Whether it is open follows from its times alone."""

    host = models.ForeignKey(Host, models.PROTECT, db_index=False, related_name="gaps")
    key = models.CharField(max_length=32, db_index=True)
    capability = models.TextField()
    what = models.TextField()
    why = models.TextField()
    count = models.PositiveIntegerField(default=0)
    last_reported = models.DateTimeField()
    last_deliberate = models.DateTimeField(null=True, help_text="The last report that was not automatic")
    closed_at = models.DateTimeField(null=True)
    closed_by = models.TextField()

    objects = GapQuerySet.as_manager()
    installed_since = False  # `with_installed_since` sets it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "key"], name="one_gap_per_capability")]

    def get_absolute_url(self) -> str:
        return reverse("gap", args=[self.pk])

    @property
    def state(self) -> str:
        return "open" if holds(_open_now(), self) else "lapsed" if holds(_REPORTED, self) else "closed"

    @property
    def is_deliberate(self) -> bool:
        """Whether the gap has had a deliberate report since it last closed."""
        return holds(_DELIBERATE, self)

    @cached_property
    def tasks(self) -> list[Task]:
        """Each task that was reported deliberately since the gap last closed, with its latest reason, latest first."""
        if self.count < 2 or not self.capability or not self.is_deliberate:
            return [Task(self.what, self.why)]
        since = {"occurred_at__gt": self.closed_at} if self.closed_at else {}
        reports = self.reports.filter(automatic=False, **since).values_list("what", "why")
        latest: dict[str, Task] = {}
        for what, why, *_ in reports.annotate(at=Max("occurred_at"), last=Max("id")).order_by("-at", "-last")[:200]:
            latest.setdefault(fold(what), Task(what, why))
        return list(latest.values())[:MAX_TASKS] or [Task(self.what, self.why)]

    @property
    def named_tasks(self) -> list[Task]:
        """The tasks, each with the capability's name unless the task is only that name."""
        return [
            Task(f"{what} ({self.capability})" if self.capability and capability_key(what) != self.key else what, why)
            for what, why in self.tasks
        ]

    @property
    def title(self) -> str:
        return self.tasks[0].what if len(self.tasks) == 1 else self.capability

    @property
    def reason(self) -> str:
        return self.tasks[0].why if len(self.tasks) == 1 else "; ".join(": ".join(task) for task in self.tasks)


class GapClosing(models.Model):
    """One closing in a gap's history. The gap itself keeps only its last closing."""

    gap = models.ForeignKey(Gap, models.PROTECT, related_name="closings")
    at = models.DateTimeField()
    by = models.TextField()


class GapReport(models.Model):
    """One report of a gap. A report is never edited, but voiding a failure deletes the report that the failure made."""

    gap = models.ForeignKey(Gap, models.PROTECT, db_index=False, related_name="reports")
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="+")
    external_id = models.TextField()
    what = models.TextField()
    why = models.TextField()
    automatic = models.BooleanField()
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField()
    reporter = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "external_id"], name="one_gap_report_per_id")]
        indexes = [models.Index(fields=["gap", "occurred_at"], name="report_by_gap")]

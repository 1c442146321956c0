"""Agents, hosts, surveys, gaps and the admin log."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

from django.db import models
from django.db.models import Exists, F, Max, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from inventory.capabilities import NOT_FOUND, NOT_LISTED, UNAVAILABLE, Capability, Coverage, capability_key
from selfmodel_common.conditions import holds
from selfmodel_common.shared.text import fold

SURVEY_LIFETIME = timedelta(hours=24)
HOST_LIFETIME = timedelta(days=30)
SHORT_LIFE = timedelta(hours=2)  # A CI runner's reports span less than this.
AUTOMATIC_GAP_LIFETIME = timedelta(days=7)
MAX_TASKS = 10
STILL_LISTED = 2**63 - 1  # Above every snapshot's id.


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


class Snapshot(models.Model):
    """A host's capabilities at one time. A snapshot is never edited."""

    host = models.ForeignKey(Host, models.PROTECT, related_name="snapshots")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    taken_at = models.DateTimeField()
    session_id = models.TextField()
    change = models.JSONField(help_text="Capabilities added, removed and changed since the parent")


class ItemQuerySet(models.QuerySet["Item"]):
    def of(self, snapshot_ids: Iterable[object]) -> "models.QuerySet[Any]":
        """Return each item once for each of these snapshots that lists it, with that snapshot's id as `listed_in`."""
        each = F("host__snapshots__id")
        items = self.filter(host__snapshots__id__in=snapshot_ids, snapshot__lte=each, last__gte=each)
        return items.annotate(listed_in=each)


class Item(models.Model):
    """One capability, as it is in all its host's snapshots from `snapshot` to `last`. So only a change takes space."""

    host = models.ForeignKey(Host, models.PROTECT, db_index=False, related_name="items")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="new_items")
    last = models.BigIntegerField(default=STILL_LISTED, help_text="No snapshot with a higher id lists it")
    key = models.CharField(max_length=32)
    kind = models.CharField(max_length=6)
    name = models.TextField()
    available = models.BooleanField()
    version = models.TextField()
    path = models.TextField()
    description = models.TextField()
    produces = models.TextField()
    detail = models.TextField()
    renewed = models.BooleanField(help_text="Newly available or replaced since the parent of `snapshot`")
    first_look = models.BooleanField(
        default=False, help_text="Renewed, but with no earlier look in its line of surveys to go by"
    )

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "key", "last"], name="one_item_at_a_time")]
        indexes = [models.Index(fields=["host", "last", "snapshot"], name="item_by_host")]


def inventory_of(snapshot_id: int | None) -> dict[str, Capability]:
    rows = Item.objects.of([snapshot_id]).values_list("key", *Capability._fields)
    return {key: Capability(*fields) for key, *fields in rows}


class Survey(models.Model):
    """Consecutive surveys by one session that all looked for the same things and found the same snapshot."""

    host = models.ForeignKey(Host, models.PROTECT, db_index=False, related_name="surveys")
    session_id = models.TextField()
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="+")
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    workspace = models.TextField(default="")
    partial = models.JSONField(default=list, help_text="The sections that are incomplete, or were never sent")
    looked_for = models.JSONField(null=True, help_text="The binaries that were looked up. Null stands for every name")

    class Meta:
        indexes = [
            models.Index(fields=["host", "first_at"], name="survey_by_host"),
            models.Index(fields=["host", "session_id", "first_at"], name="survey_by_session"),
        ]

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.partial, self.looked_for)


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


class AdminAction(models.Model):
    """An entry in the admin log: an erasing, deletion, rename or used-up quota. It outlives its subject."""

    class Erasing(models.TextChoices):
        BEGUN = "begun"
        FAILED = "failed"
        DONE = "done"

    erasing = models.CharField(max_length=6, choices=Erasing, default="", help_text="Empty for any other action")
    at = models.DateTimeField(default=timezone.now)
    by = models.TextField()
    action = models.TextField()
    why = models.TextField(default="")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.action

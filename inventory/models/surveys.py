"""Surveys of a host, the snapshots that they found, and the capabilities in those."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import F

from inventory.capabilities import Capability, Coverage
from inventory.models.hosts import Host

SURVEY_LIFETIME = timedelta(hours=24)
STILL_LISTED = 2**63 - 1  # Above every snapshot's id.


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

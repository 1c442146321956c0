"""The record of a void, merge or deletion, which is done in steps if it is big."""

import json
import zlib
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from inventory.agents.leases import Leased
from inventory.models import Agent


def pack_ids(ids: Iterable[int]) -> bytes:
    """Compress the ids. They are stored as the differences between neighbours, which compress well."""
    return zlib.compress(json.dumps([after - before for before, after in pairwise([0, *ids])]).encode(), 1)


class CorrectionQuerySet(models.QuerySet["Correction"]):
    def under_way(self) -> Self:
        return self.filter(ended_at=None)

    def unfinished(self) -> Self:
        """Return the corrections that are under way, or that failed and can be tried again."""
        can_resume = Q(failed=True, kind__in=Correction.RESUMABLE, agent_id__in=Agent.objects.values("id"))
        return self.filter(Q(ended_at=None) | can_resume)

    def deleted_lately(self) -> Self:
        """Return the merges and deletions recent enough to have removed a row that a request has just read."""
        deleting = self.exclude(kind__in=[Correction.Kind.VOID, Correction.Kind.RESTORE])
        return deleting.exclude(ended_at__lt=timezone.now() - timedelta(minutes=1))

    def deleting_agents(self) -> Self:
        return self.unfinished().filter(kind=Correction.Kind.DELETE_AGENT)


class Correction(Leased):
    """A void, merge or deletion, which has its `domains` to itself until it ends.

    A correction outlives the rows that it deletes, so it refers to its agent and subject by plain ids.
    """

    class Kind(models.TextChoices):
        VOID = "void"
        RESTORE = "restore"
        MERGE = "merge"
        MERGE_LESSONS = "merge_lessons"
        DELETE_DOMAINS = "delete_domains"
        DELETE_HOST = "delete_host"
        DELETE_AGENT = "delete_agent"

    kind = models.CharField(max_length=14, choices=Kind)
    agent_id = models.BigIntegerField()
    subject_id = models.BigIntegerField(null=True, help_text="A voiding's log entry, or the lesson, host or agent")
    title = models.TextField(help_text="Such as “Voiding 40 samples”")
    packed_ids = models.BinaryField(default=b"", help_text="The samples to void or restore, in that order")
    total = models.PositiveBigIntegerField(default=0, help_text="The samples to deal with")
    progress = models.PositiveBigIntegerField(default=0, help_text="How many of them are dealt with")
    changed = models.PositiveBigIntegerField(default=0, help_text="How many of those were voided or restored")
    ended_at = models.DateTimeField(null=True)
    failed = models.BooleanField(default=False)

    objects = CorrectionQuerySet.as_manager()

    LEASE = timedelta(seconds=5)
    STEP_FIELDS = ("progress", "changed", "ended_at")
    # If one of these kinds fails, the half-removed data stays hidden, so a person can have the job tried again.
    RESUMABLE = (Kind.MERGE, Kind.MERGE_LESSONS, Kind.DELETE_DOMAINS, Kind.DELETE_HOST, Kind.DELETE_AGENT)

    def get_absolute_url(self) -> str:
        return reverse("correction", args=[self.pk])

    @property
    def lock_id(self) -> int:
        return self.agent_id

    @property
    def can_resume(self) -> bool:
        return self.failed and self.kind in self.RESUMABLE

    @cached_property
    def sample_ids(self) -> list[int]:
        return list(accumulate(json.loads(zlib.decompress(self.packed_ids))))

    @property
    def percent(self) -> int:
        """Return the progress. It stays under 100 until the end, because other work remains after the last sample."""
        return 100 if self.ended_at and not self.failed else min(99, 100 * self.progress // max(self.total, 1))

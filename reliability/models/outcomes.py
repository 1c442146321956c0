"""Samples, and the domains whose totals they make."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from inventory.models import Agent, Host, Snapshot
from reliability.models.corrections import Correction
from reliability.models.imports import Import
from reliability.models.lessons import Lesson
from reliability.models.runs import Run
from reliability.scoring.score import START, WEAK_BELOW, is_too_new
from selfmodel_common.conditions import holds
from selfmodel_common.shared.text import fold

SILENT_AFTER = timedelta(days=30)

Position = tuple[datetime, int]  # A sample's place in history: when it occurred, then its order of arrival.


class Totals(NamedTuple):
    score: float
    sample_count: int
    success_count: int


def encode_results(results: list[bool]) -> str:
    return "".join("01"[success] for success in results)


def encode_labels(labels: Mapping[str, str]) -> str:
    """Put each label between line breaks, so that a plain text search finds it in the same way on both databases."""
    return "".join([f"\n{name}={value}\n" for name, value in labels.items()])


def decode_labels(lines: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in lines.split("\n") if line)


def project_label(labels: Mapping[str, str]) -> str:
    for name in labels:
        if name.casefold() == "project":
            return labels[name]
    return ""


def project_key(name: str) -> str:
    """Return the form in which a project's name is stored and compared. It is short enough for an index."""
    return fold(name)[:255]


# A later sample ends an archiving through this condition alone, so recording need not clear `archived_at`.
_ARCHIVED = ~Q(archived_at=None) & ~Q(last_sample_at__gt=F("archived_at"))
_ACTIVE = Q(sample_count__gt=0) & ~_ARCHIVED
_WEAK = _ACTIVE & Q(score__lt=WEAK_BELOW)

# The domain id and host key that a retry of a sample would resolve to, even after a merge or a host's deletion.
SENT_TO = Coalesce("domain__merging_into", "domain")
SENT_FROM = Coalesce("host__former_key", "host__key", "former_host_key")

_TRACED_ID = re.compile(r"otel-([0-9a-f]{32})-([0-9a-f]{16})-")


def trace_link(template: str, traced_id: str) -> str:
    ids = _TRACED_ID.match(traced_id)
    return template.replace("{traceId}", ids[1]).replace("{spanId}", ids[2]) if ids else ""


class DomainQuerySet(models.QuerySet["Domain"]):
    def active(self) -> Self:
        return self.filter(_ACTIVE)

    def archived(self) -> Self:
        return self.filter(_ARCHIVED)

    def unarchived(self) -> Self:
        return self.filter(~_ARCHIVED)

    def staying(self) -> Self:
        """Leave out the domains that are being merged away or deleted."""
        deletions = [Correction.Kind.DELETE_DOMAINS, Correction.Kind.DELETE_AGENT]
        return self.filter(merging_into=None).exclude(correction__kind__in=deletions)

    def weak(self) -> Self:
        return self.filter(_WEAK).order_by("score", "id")


class Domain(models.Model):
    """A kind of work, with running totals of its samples so that no page has to add them up."""

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="domains")
    name = models.TextField()
    score = models.FloatField(default=START)
    sample_count = models.PositiveBigIntegerField(default=0)
    success_count = models.PositiveBigIntegerField(default=0)
    stumble_count = models.PositiveBigIntegerField(default=0, help_text="Successes that were not right first time")
    first_time_reports = models.PositiveBigIntegerField(default=0, help_text="Samples whose `first_time` is known")
    recent = models.TextField(help_text="The last 100 results as 0 and 1, oldest first")
    last_sample_at = models.DateTimeField(null=True)
    archived_at = models.DateTimeField(null=True)
    owner = models.TextField()
    correction = models.ForeignKey(
        Correction, models.PROTECT, null=True, related_name="domains", help_text="The one that is under way"
    )
    merging_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="absorbed")

    objects = DomainQuerySet.as_manager()

    TOTAL_FIELDS = (
        *("score", "sample_count", "success_count", "recent", "last_sample_at"),
        *("stumble_count", "first_time_reports"),
    )

    class Meta:
        indexes = [models.Index(fields=["agent", "score"], name="domain_by_score")]
        constraints = [
            models.CheckConstraint(condition=Q(score__range=(0, 1)), name="score_is_a_share"),
            models.CheckConstraint(condition=Q(success_count__lte=F("sample_count")), name="successes_are_samples"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("domain", args=[self.pk])

    def whole_history(self) -> "models.QuerySet[Sample]":
        """Return the domain's samples, including the samples that a merge has yet to move here."""
        arriving = self.absorbed.values_list("id", flat=True) if self.correction_id else []
        return Sample.objects.filter(domain__in=[self.pk, *arriving])

    def count_first_time(self, success: bool, first_time: bool | None, sign: int = 1) -> None:
        """Add a sample to the right-first-time totals, or with `sign` -1 take it away. The caller saves the domain."""
        if first_time is not None:
            self.first_time_reports += sign
            self.stumble_count += sign * (success and not first_time)

    @property
    def first_time_count(self) -> int:
        return self.success_count - self.stumble_count

    @property
    def first_time_share(self) -> float | None:
        """Return the share that was right first time, or None where it would only repeat the success rate."""
        return self.first_time_count / self.sample_count if self.first_time_reports else None

    @property
    def totals(self) -> Totals:
        return Totals(self.score, self.sample_count, self.success_count)

    @property
    def failure_count(self) -> int:
        return self.sample_count - self.success_count

    @property
    def is_archived(self) -> bool:
        return holds(_ARCHIVED, self)

    @property
    def is_active(self) -> bool:
        return holds(_ACTIVE, self)

    @property
    def is_weak(self) -> bool:
        return holds(_WEAK, self)

    @property
    def is_too_new(self) -> bool:
        """Return whether the score is healthy only because it starts so."""
        return self.is_active and is_too_new(self.score, self.sample_count)

    @property
    def is_silent(self) -> bool:
        return self.last_sample_at is None or self.last_sample_at < timezone.now() - SILENT_AFTER

    @property
    def recent_results(self) -> list[bool]:
        return [digit == "1" for digit in self.recent]


class DomainName(models.Model):
    """A name that leads to a domain: the domain's current name, or a name from before a rename or merge."""

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="+")
    key = models.CharField(max_length=32)
    domain = models.ForeignKey(Domain, models.PROTECT, related_name="names")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="one_domain_per_name")]


class Sample(models.Model):
    """A stored outcome, with the verdict that stands. If that was amended, `history` has every verdict."""

    class Replaced(models.TextChoices):
        """A later result in its run has replaced the sample, so it is voided. The value says what it was before."""

        COUNTED = "counted"
        VOIDED = "voided"

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="samples")
    domain = models.ForeignKey(Domain, models.PROTECT, db_index=False, related_name="samples")
    lesson = models.ForeignKey(Lesson, models.PROTECT, null=True, db_index=False, related_name="samples")
    host = models.ForeignKey(Host, models.PROTECT, null=True, db_index=False, related_name="samples")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, db_index=False, related_name="+")
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField()
    success = models.BooleanField()
    voided = models.BooleanField()
    score_after = models.FloatField(null=True)
    external_id = models.TextField()
    reporter = models.TextField()
    model = models.TextField()
    session_id = models.TextField()
    missing = models.TextField()
    failure_pattern = models.TextField()
    strategy = models.TextField()
    note = models.TextField()
    task = models.TextField(default="")
    run = models.ForeignKey(Run, models.PROTECT, null=True, db_index=False, related_name="samples")
    label_lines = models.TextField(default="")
    url = models.TextField(default="")
    undated = models.BooleanField(default=False, help_text="Its time is an import's or a run's, and not its own")
    held = models.BooleanField(default=False, help_text="It came from an eval tool, so its lesson needs approval")
    imported_in = models.ForeignKey(Import, models.PROTECT, null=True, db_index=False, related_name="samples")
    voided_in = models.ForeignKey("LogEntry", models.PROTECT, null=True, db_index=False, related_name="voided_samples")
    former_host_key = models.CharField(max_length=32, null=True)  # noqa: DJ001 (Queries fall back from null.)
    project = models.TextField(db_default="", default="", help_text="Its label `project`, as `project_key` gives it")
    captured = models.BooleanField(db_default=False, default=False, help_text="Its lesson came from a program's output")
    first_time = models.BooleanField(null=True, help_text="False if it has mistakes, or else as it was reported")
    seconds = models.FloatField(null=True)
    tokens = models.PositiveBigIntegerField(null=True)
    cost = models.FloatField(null=True, help_text="In US dollars")
    amended_at = models.DateTimeField(null=True)
    overturned_at = models.DateTimeField(null=True, help_text="When an amendment made this success a failure")
    provisional = models.BooleanField(null=True, help_text="An amendment made it, and its first report has not come")
    reviewed = models.BooleanField(null=True, help_text="A reviewer has voided or restored it, which no report undoes")
    traced_id = models.CharField(max_length=100, null=True)  # noqa: DJ001 (It names the span, if its own id does not.)
    replaced = models.CharField(max_length=7, choices=Replaced, null=True)  # noqa: DJ001 (A null takes no space.)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "external_id"], name="one_sample_per_id"),
            models.CheckConstraint(condition=Q(voided=False) | Q(score_after=None), name="voided_has_no_score"),
        ]
        indexes = [
            models.Index(fields=["domain", "occurred_at", "id", "voided"], name="sample_by_domain"),
            models.Index(fields=["agent", "occurred_at", "id"], name="sample_by_agent"),
            models.Index(
                fields=["lesson", "occurred_at", "id"], name="sample_by_lesson", condition=Q(lesson__isnull=False)
            ),
            models.Index(fields=["host", "occurred_at", "id"], name="sample_by_host", condition=Q(host__isnull=False)),
            models.Index(fields=["run", "voided", "success"], name="sample_by_run", condition=Q(run__isnull=False)),
            models.Index(fields=["imported_in", "id"], name="sample_by_import", condition=Q(imported_in__isnull=False)),
            models.Index(fields=["voided_in"], name="sample_by_voiding", condition=Q(voided_in__isnull=False)),
            models.Index(
                fields=["agent", "project", "occurred_at", "id"],
                name="sample_by_project",
                condition=~Q(project="") & Q(voided=False),
            ),
            models.Index(
                fields=["lesson", "project"],
                name="lesson_in_project",
                condition=~Q(project="") & Q(lesson__isnull=False, voided=False),
            ),
            models.Index(
                fields=["lesson", "session_id"], name="captured_by_session", condition=Q(captured=True, voided=False)
            ),
            models.Index(
                fields=["agent", "overturned_at"],
                name="sample_by_overturning",
                condition=Q(overturned_at__isnull=False),
            ),
            # Without this index, deleting one snapshot reads every sample.
            models.Index(fields=["snapshot"], name="sample_by_snapshot", condition=Q(snapshot__isnull=False)),
        ]

    @property
    def position(self) -> Position:
        return self.occurred_at, self.pk

    @property
    def is_voided_itself(self) -> bool:
        """Return whether it would be voided even if nothing had replaced it."""
        return self.voided and self.replaced != self.Replaced.COUNTED

    @property
    def lesson_text(self) -> str:
        return self.strategy if self.success else self.failure_pattern

    @property
    def other_text(self) -> str:
        return self.failure_pattern if self.success else self.strategy

    @property
    def labels(self) -> dict[str, str]:
        return decode_labels(self.label_lines)

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        """Return the labels as pairs for templates, where a label named "items" would hide `labels.items`."""
        return list(self.labels.items())

    @property
    def link(self) -> str:
        """Return the sample's own URL, or else a link to its trace, built from the agent's current template."""
        is_traced = _TRACED_ID.match(traced_id := self.traced_id or self.external_id)
        return trace_link(self.agent.trace_url, traced_id) if is_traced and not self.url else self.url
